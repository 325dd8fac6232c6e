package preview

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"sandchain/internal/encoding/textfile"
)

// This file previews a text file: as a table if it is one, and otherwise by its first lines.

const (
	maxScanBytes = 32 << 20 // searched for a byte that is not UTF-8
	maxTextBytes = 1 << 20  // parsed
	headLines    = 12
	headBytes    = 800
)

// text is the start of a text file.
type text struct {
	content  string
	encoding textfile.Encoding
	// whole is set if content is all of the file; scanned, if the encoding was checked against all of it.
	whole, scanned bool
}

func readText(file *io.SectionReader) (text, error) {
	end := min(file.Size(), maxScanBytes)
	var next [1]byte
	for range utf8.UTFMax { // a character that the limit splits would rule out UTF-8
		if n, _ := file.ReadAt(next[:], end); n == 1 && !utf8.RuneStart(next[0]) {
			end--
		}
	}
	t := text{whole: file.Size() <= maxTextBytes, scanned: file.Size() <= maxScanBytes}
	var err error
	if t.encoding, err = textfile.Detect(io.NewSectionReader(file, 0, end)); err != nil {
		return t, err
	}
	head, err := io.ReadAll(io.NewSectionReader(file, 0, maxTextBytes))
	if err != nil {
		return t, err
	}
	t.content, err = t.encoding.Decode(head)
	if last := strings.LastIndexByte(t.content, '\n'); !t.whole && last > 0 {
		t.content = t.content[:last+1]
	}
	return t, err
}

func (t text) encodingName() string {
	if t.encoding == textfile.Windows1252 || t.encoding == textfile.Latin1 {
		return string(t.encoding) + " (a guess, as it is not UTF-8)"
	}
	return string(t.encoding)
}

func describeText(name string, file *io.SectionReader) string {
	t, err := readText(file)
	if err != nil {
		return ""
	}
	if strings.TrimSpace(t.content) == "" && t.whole {
		return "empty."
	}
	kind := "text"
	switch extension(name) {
	case ".csv", ".tsv", ".tab", ".psv":
		return readCSV(t).describe(name)
	case ".txt", ".dat", ".xls", ".xlsx", "": // exports are often a delimited table under another name
		if c := readCSV(t); c.looksLikeTable() {
			return c.describe(name)
		}
	case ".json":
		kind = "JSON"
	case ".jsonl", ".ndjson":
		kind = "JSON, one value a line"
	}
	return fmt.Sprintf("%s, encoding %s. It starts:\n%s", kind, t.encodingName(), head(t.content))
}

func head(content string) string {
	var b strings.Builder
	lines := 0
	for line := range strings.Lines(clip(content, headBytes)) {
		if lines++; lines > headLines {
			b.WriteString("  | …\n")
			break
		}
		b.WriteString("  | " + strings.Map(visible, strings.TrimSuffix(line, "\n")) + "\n")
	}
	return b.String()
}

func visible(r rune) rune {
	if r != '\t' && !unicode.IsGraphic(r) {
		return utf8.RuneError
	}
	return r
}
