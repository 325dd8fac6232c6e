// Package preview describes an uploaded file to a model, so that its first try at reading the file is right. Describe
// returns the text for the prompt. Records reads a whole table with the same detection of its layout.
//
// The files are untrusted. The work on one is bounded in time and memory whatever it holds, and all that is taken from
// it is quoted or indented, so it cannot be mistaken for a line of the prompt.
package preview

import (
	"context"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// MaxBytes bounds a description.
	MaxBytes = 6000
	maxTime  = 10 * time.Second
)

// Describe returns a few lines about a file: for a table, its layout and the pandas call that reads it; for other
// text, its head; and for anything else, or if the file cannot be read, only its name and size.
func Describe(ctx context.Context, name string, size int64, r io.ReaderAt) (description string) {
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	title := fmt.Sprintf("%s (%d bytes)", quote(name), size)
	defer func() {
		if recover() != nil { // a parser's bug must not cost the user the question
			description = title
		}
	}()

	file := io.NewSectionReader(contextReaderAt{ctx, r}, 0, size)
	var body string
	if isZip(file) {
		body = describeWorkbook(ctx, name, file)
	} else if !isOpaque(name) {
		body = describeText(name, file)
	}
	if body == "" {
		return title
	}
	return clipLines(title+": "+strings.TrimSpace(body), MaxBytes)
}

// isOpaque names the formats that may look like text, but whose head tells nothing.
func isOpaque(name string) bool { return extension(name) == ".pdf" }

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// contextReaderAt fails every read once ctx has ended, which stops whichever parser is reading.
type contextReaderAt struct {
	ctx context.Context
	r   io.ReaderAt
}

func (s contextReaderAt) ReadAt(p []byte, off int64) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.r.ReadAt(p, off)
}

// quote returns s as a Python string literal. Go's escapes are all Python's too.
func quote(s string) string { return strconv.Quote(strings.ToValidUTF8(s, "\uFFFD")) }

// clip cuts s to at most n bytes, between characters, and marks the cut. The result does not keep s in memory.
func clip(s string, n int) string {
	if len(s) <= n {
		return strings.Clone(s)
	}
	n -= len("…")
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "…"
}

// clipLines is clip, but drops a line that it would cut: half a call is worse than none.
func clipLines(s string, n int) string {
	if len(s) <= n {
		return s
	}
	if end := strings.LastIndexByte(s[:n-len("…")], '\n'); end >= 0 {
		return s[:end+1] + "…"
	}
	return clip(s, n)
}
