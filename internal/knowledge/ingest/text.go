package ingest

import (
	"context"
	"regexp"
	"strings"
)

// readText returns a plain text file as one section.
func readText(_ context.Context, data []byte, _ int64) (Document, error) {
	text, err := decode(data)
	if err != nil {
		return Document{}, err
	}
	return Document{Passages: []Passage{{Text: text}}}, nil
}

var (
	hashHeading = regexp.MustCompile(`^ {0,3}(#{1,6})\s+(.*?)(?:\s+#+)?$`)
	underline   = regexp.MustCompile(`^(=+|-+)$`)
)

// readMarkdown divides a Markdown file into sections at its headings. It keeps the rest as written, code and tables
// included.
func readMarkdown(_ context.Context, data []byte, limit int64) (Document, error) {
	text, err := decode(data)
	if err != nil {
		return Document{}, err
	}
	var (
		o     outline
		fence string
	)
	lines := strings.Split(clean(text), "\n")
	for i := 0; i < len(lines); i++ {
		if len(o.doc.Passages) > maxPassages(limit) {
			return Document{}, tooManyPassages(limit)
		}
		line, bare := lines[i], strings.TrimSpace(lines[i])
		switch {
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(bare, "```") && !strings.Contains(strings.TrimLeft(bare, "`"), "`"), strings.HasPrefix(bare, "~~~"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		case strings.HasPrefix(bare, "#") && hashHeading.MatchString(line):
			m := hashHeading.FindStringSubmatch(line)
			o.heading(len(m[1]), m[2])
			continue
		case bare != "" && (i == 0 || lines[i-1] == "") && i+1 < len(lines) && underline.MatchString(lines[i+1]):
			i++
			o.heading(1+strings.Index("=-", lines[i][:1]), line)
			continue
		}
		o.write(line + "\n")
	}
	return o.document(), nil
}
