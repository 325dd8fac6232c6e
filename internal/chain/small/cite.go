package small

// This file reads the references that a small model makes in its own way, after a search. A passage is an excerpt that a search returned.

import (
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/pkg/event"
)

var (
	// bareCitations matches what a model writes for [cite:1] when it leaves out the word: one small number in brackets, or
	// several such, at the end of a sentence or a table's cell. Brackets with more in them, or elsewhere, are a list or an index.
	bareCitations = regexp.MustCompile(`(?:[ .!?。！？]|\p{Han})(?: ?\[\^?[1-9]\d?\])+(?:[.!?。！？]|\s*\||\s*$| \p{Lu})`)
	bareCitation  = regexp.MustCompile(`\[\^?\d+\]`)
	bareAddress   = regexp.MustCompile(`<?(https?://[^\s<>]*[^\s<>.,;:!?)\]*_])>?`)
)

// FixReferences writes a model's bare citations in full, and removes the web addresses that it made up. It adds no citation.
func FixReferences(log chain.Log, prose string) string {
	if !log.Searched {
		return prose
	}
	given := log.Question
	for _, x := range log.Executions {
		given += "\n" + x.Stdout
	}
	seen := func(address string) bool {
		address = strings.TrimSuffix(address, "/")
		return strings.Contains(given, address) || slices.ContainsFunc(log.Passages, func(p event.Source) bool {
			return strings.TrimSuffix(p.URL, "/") == address || strings.Contains(p.Text, address)
		})
	}
	plain := func(text string) string {
		text = bareAddress.ReplaceAllStringFunc(text, func(written string) string {
			if seen(bareAddress.FindStringSubmatch(written)[1]) {
				return written
			}
			return "(an address that no search returned)"
		})
		return bareCitations.ReplaceAllStringFunc(text, func(written string) string {
			return bareCitation.ReplaceAllStringFunc(written, func(mark string) string {
				if strings.Contains(given, mark) { // It may be a list that the question or the code gave.
					return mark
				}
				return chain.ModelCitation(chain.Numbers(mark)[0])
			})
		})
	}
	return chain.RewriteLines(prose, func(line string) string {
		return chain.RewriteInline(line, plain, func(l chain.Link) string {
			if l.PointsTo("http://", "https://") && !seen(l.Destination) {
				return l.Label
			}
			return l.Written
		})
	})
}
