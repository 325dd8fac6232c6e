package chain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	// retellings are the languages under which models repeat what a program printed.
	retellings = []string{"", "text", "txt", "plain", "plaintext", "output", "stdout", "console", "pycon", "result"}

	// htmlBlock finds the openings that run on past blank lines, and so could hide all that follows.
	htmlBlock = regexp.MustCompile(`(?im)^([ \t]*)<(!|\?|pre|script|style|textarea)`)
	leadIn    = regexp.MustCompile(`(?:^|\n|([.!?]) )[^\n.!?]*:[*_]*\s*$`)
)

// Prose returns the part of a model's text that an answer may hold. Its pictures and links to files go, since
// the model cannot know their addresses, and nothing is left open that could swallow what comes after.
// If code was run, the model's own copies of code and output go too: the record supplies those.
func Prose(text string, codeRan bool) string {
	var parts []string
	blocks := Blocks(text)
	retold := func(i int) bool {
		return codeRan && i < len(blocks) && blocks[i].Fenced && (blocks[i].IsPython() || slices.Contains(retellings, blocks[i].Language))
	}
	for i, b := range blocks {
		part := b.Text
		switch {
		case retold(i):
			continue
		case b.Fenced:
			part = b.indent + strings.ReplaceAll(Fence(b.Language, b.Text), "\n", "\n"+b.indent)
		default:
			if retold(i + 1) {
				part = leadIn.ReplaceAllString(part, "$1")
			}
			part = unlinkFiles(part)
			part = strings.Trim(htmlBlock.ReplaceAllString(part, `$1\<$2`), "\n")
		}
		if strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	return strings.TrimRight(strings.Join(parts, "\n\n"), " \t\n")
}

// unlinkFiles replaces each picture, and each link to a local file, with its label.
func unlinkFiles(prose string) string {
	var out strings.Builder
	for line := range strings.Lines(prose) {
		all, ok := spans(line)
		if !ok { // Any link in it might be a picture, so all are escaped.
			line = strings.ReplaceAll(line, "](", `]\(`)
		}
		removed := make([]bool, len(line))
		for _, s := range all {
			if s.kind == ast.KindImage || s.pointsTo("sandbox:", "attachment:", "file:", "/mnt/") {
				for i := s.start; i < s.end; i++ {
					removed[i] = removed[i] || i < s.labelStart || i >= s.labelEnd
				}
			}
		}
		for i := range len(line) {
			if !removed[i] {
				out.WriteByte(line[i])
			}
		}
	}
	return out.String()
}
