package chain

// This file cleans up the Markdown that a model wrote, before it becomes part of an answer.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	// outputLanguages are the code block languages that models use when they repeat a program's output.
	outputLanguages = []string{"", "text", "txt", "plain", "plaintext", "output", "stdout", "console", "pycon", "result"}

	// htmlBlock finds the HTML tags whose blocks do not end at a blank line, and so could hide all that follows.
	htmlBlock = regexp.MustCompile(`(?im)^([ \t]*)<(!|\?|pre|script|style|textarea)`)
	// leadIn finds a last sentence that ends in a colon, such as "Here is the code:".
	leadIn = regexp.MustCompile(`(?:^|\n|([.!?]) )[^\n.!?]*:[*_]*\s*$`)
)

// Prose returns the part of a model's text that may appear in an answer. Pictures and links to files are reduced to
// their labels, since the model cannot know their addresses. Unclosed code blocks are closed and HTML blocks escaped,
// so that they cannot absorb the text appended later. If code was run, the model's copies of code and output are
// removed too, because Compose appends the real ones.
func Prose(text string, codeRan bool) string {
	var parts []string
	blocks := Blocks(text)
	isCopy := func(i int) bool {
		return codeRan && i < len(blocks) && blocks[i].Fenced && (blocks[i].IsPython() || slices.Contains(outputLanguages, blocks[i].Language))
	}
	for i, b := range blocks {
		part := b.Text
		switch {
		case isCopy(i):
			continue
		case b.Fenced:
			part = b.indent + strings.ReplaceAll(Fence(b.Language, b.Text), "\n", "\n"+b.indent)
		default:
			if isCopy(i + 1) {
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
