package small

// This file tidies the Markdown that a small model wrote, before it becomes part of an answer.

import (
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/chain"
)

var (
	// outputLanguages are the code block languages that models use when they repeat a program's output.
	outputLanguages = []string{"", "text", "txt", "plain", "plaintext", "output", "stdout", "console", "pycon", "result"}
	// leadIn finds a last sentence that ends in a colon, such as "Here is the code:".
	leadIn = regexp.MustCompile(`(?:^|\n|([.!?]) )[^\n.!?]*:[*_]*\s*$`)
)

// Prose returns the part of a small model's text that is worth showing. Pictures and links to files are reduced to their
// labels, since it invents their addresses. If code was run, its copies of the code and the output are removed too: it
// misquotes them, and the answer has the real ones.
func Prose(text string, codeRan bool) string {
	var parts []string
	blocks := chain.Blocks(text)
	isCopy := func(i int) bool {
		return codeRan && i < len(blocks) && blocks[i].Fenced && (blocks[i].IsPython() || slices.Contains(outputLanguages, blocks[i].Language))
	}
	for i, b := range blocks {
		part := b.Text
		switch {
		case isCopy(i):
			continue
		case b.Fenced:
			part = b.Markdown()
		default:
			if isCopy(i + 1) {
				part = leadIn.ReplaceAllString(part, "$1")
			}
			part = strings.Trim(chain.RewriteLines(part, unlinkFiles), "\n")
		}
		if strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	return strings.TrimRight(strings.Join(parts, "\n\n"), " \t\n")
}

func unlinkFiles(line string) string {
	return chain.RewriteInline(line, nil, func(l chain.Link) string {
		if l.Picture || l.PointsTo("sandbox:", "attachment:", "file:", "/mnt/") {
			return l.Label
		}
		return l.Written
	})
}
