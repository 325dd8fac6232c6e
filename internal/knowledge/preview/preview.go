// Package preview describes an uploaded file to a model, so that its first try at reading the file is right. The
// description is written in a sandbox (see package reader), and made safe for a prompt here.
package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"sandchain/internal/knowledge/reader"
	"sandchain/pkg/event"
)

// MaxBytes bounds a description.
const MaxBytes = 6000

// Describe returns a few lines about one of a tenant's files: for a table, its layout and the pandas call that reads
// it; for other text, its head; and for anything else, or if the read fails, only its name and size.
func Describe(ctx context.Context, read reader.Func, tenant string, f event.File) string {
	name, extension := strconv.Quote(strings.ToValidUTF8(f.Name, "\uFFFD")), reader.Extension(f.Name) // Go's escapes are all Python's too.
	title := fmt.Sprintf("%s (%d bytes)", name, f.Size)
	if read == nil || extension == ".pdf" { // A PDF may look like text, but its head tells nothing.
		return title
	}
	var h reader.Header
	reply, err := read(ctx, tenant, reader.Request{Kind: reader.Preview, SHA256: f.SHA256, Size: f.Size, Extension: extension})
	if err != nil || json.NewDecoder(io.LimitReader(reply, 1<<20)).Decode(&h) != nil || h.Preview+h.Error == "" {
		return title
	}
	description := title + ":"
	for i, line := range strings.Split(cmp.Or(h.Preview, h.Error+"."), "\n") {
		switch line = strings.Map(visible, strings.Replace(line, "\x00", name, 1)); {
		case i == 0:
			line = " " + line
		case line == "…" || strings.HasPrefix(line, "  ") || strings.HasPrefix(line, `Sheet "`):
			line = "\n" + line
		default:
			line = "\n  " + line // Or it could pass for a line of the prompt.
		}
		if len(description)+len(line) > MaxBytes-len("\n…") {
			return description + "\n…" // Half a call is worse than none.
		}
		description += line
	}
	return description
}

func visible(r rune) rune {
	if r != '\t' && !unicode.IsGraphic(r) {
		return unicode.ReplacementChar
	}
	return r
}
