package chain

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// retellings are the languages under which models repeat what a program printed.
	retellings = []string{"", "text", "txt", "plain", "plaintext", "output", "stdout", "console", "pycon", "result"}

	picture  = regexp.MustCompile(`!\[([^\]\n]*)\]\([^)\n]*\)`)
	fileLink = regexp.MustCompile(`\[([^\]\n]*)\]\((?:sandbox:|attachment:|file:|/mnt/)[^)\n]*\)`)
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
			part = fileLink.ReplaceAllString(picture.ReplaceAllString(part, "$1"), "$1")
			part = strings.Trim(htmlBlock.ReplaceAllString(part, `$1\<$2`), "\n")
		}
		if strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	return strings.TrimRight(strings.Join(parts, "\n\n"), " \t\n")
}
