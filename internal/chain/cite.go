package chain

// This file turns a model's citations into those of the answer. A passage is an excerpt of a document or web page that a search
// returned. A model cites one as [cite:7], by its number in the run, which cannot be mistaken for a list. The answer
// cites it as [1], by its place in the answer's sources.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

var (
	modelCitations = regexp.MustCompile(`(?i) ?(?:\[cite: ?\d{1,4}(?:[,;] ?(?:cite: ?)?\d{1,4})*\])+`)
	answerCitation = regexp.MustCompile(` \[\d{1,4}\]`)
	digits         = regexp.MustCompile(`\d+`)
	trailingNotes  = regexp.MustCompile(`(?:\n\n\*Note: [^\n]*\.\*)+$`)
)

// ModelCitation returns the mark by which a model cites a passage.
func ModelCitation(number int) string { return fmt.Sprintf("[cite:%d]", number) }

// AnswerCitation returns the mark by which an answer cites one of its sources.
func AnswerCitation(number int) string { return fmt.Sprintf("[%d]", number) }

// Numbers returns the numbers in a citation.
func Numbers(citation string) (all []int) {
	for _, text := range digits.FindAllString(citation, -1) {
		n, _ := strconv.Atoi(text) // It has at most four digits.
		all = append(all, n)
	}
	return all
}

// Cite numbers a draft's citations from 1, and lists their sources. One of a passage that no search returned is removed. None is added.
func (l Log) Cite(prose string) (string, []event.Source) {
	var cited []int
	sources := []event.Source{}
	prose = replaceInProse(prose, modelCitations, func(written string) string {
		var marks []string
		for _, n := range Numbers(written) {
			if n < 1 || n > len(l.Passages) {
				continue
			}
			if !slices.Contains(cited, n) {
				source := l.Passages[n-1]
				source.Number = len(sources) + 1
				cited, sources = append(cited, n), append(sources, source)
			}
			if mark := AnswerCitation(slices.Index(cited, n) + 1); !slices.Contains(marks, mark) {
				marks = append(marks, mark)
			}
		}
		if len(marks) == 0 {
			return ""
		}
		return " " + strings.Join(marks, " ") // The space tells it from an index, as in rows[1].
	})
	return prose, sources
}

// WithNote adds a line from Sandchain itself below the model's text.
func WithNote(prose, note string) string {
	return prose + "\n\n*Note: " + escape(strings.TrimSuffix(llm.Clip(note, 600), ".")) + ".*"
}

// stripCitations removes an earlier answer's citations and notes. Their numbers would mean other passages now.
func stripCitations(prose string, sources int) string {
	return replaceInProse(trailingNotes.ReplaceAllString(prose, ""), answerCitation, func(written string) string {
		if n := Numbers(written)[0]; n >= 1 && n <= sources {
			return ""
		}
		return written
	})
}

// replaceInProse replaces the matches of a pattern that are outside code.
func replaceInProse(markdown string, pattern *regexp.Regexp, replace func(string) string) string {
	return RewriteLines(markdown, func(line string) string {
		return RewriteInline(line, func(text string) string { return pattern.ReplaceAllStringFunc(text, replace) }, nil)
	})
}
