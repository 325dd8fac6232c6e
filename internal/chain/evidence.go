package chain

// This file works out which passage (an excerpt that a search returned) a sentence of the answer came from.

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/knowledge/words"
	"sandchain/pkg/event"
)

var address = regexp.MustCompile(`https?://\S+`)

// evidence is all the text that an answer can be based on. Matching is by shared words, so it can find where a
// sentence came from, but cannot tell whether the sentence reports it correctly.
type evidence struct {
	passages []event.Source
	terms    [][]string
	// given is the question and the code's output, which need no citation. givenTerms are the question's words.
	given      string
	givenTerms []string
}

func newEvidence(l Log) evidence {
	e := evidence{passages: l.Passages, given: l.Question}
	for _, x := range l.Executions {
		e.given += "\n" + x.Stdout[:min(len(x.Stdout), maxAnswerOutput)]
	}
	e.givenTerms = words.Distinct(l.Question)
	for _, p := range l.Passages {
		e.terms = append(e.terms, words.Distinct(p.Title+"\n"+p.Text))
	}
	return e
}

func (e evidence) mentions(text string) bool {
	return strings.Contains(e.given, text) || slices.ContainsFunc(e.passages, func(p event.Source) bool { return strings.Contains(p.Text, text) })
}

// attribute returns the numbers of the passages to cite for a sentence. It keeps those that the model cited if one
// supports the sentence, or if no other passage clearly does.
func (e evidence) attribute(sentence string, cited []int) []int {
	all := words.Distinct(address.ReplaceAllString(sentence, ""))
	// A source must contain words that the sentence adds to the question, and one of its figures if it has any.
	newTerms := slices.DeleteFunc(slices.Clone(all), func(term string) bool { return words.Shared([]string{term}, e.givenTerms) > 0 })
	figures := slices.DeleteFunc(slices.Clone(newTerms), func(term string) bool { return !strings.ContainsFunc(term, unicode.IsDigit) })
	supports := func(n int) bool {
		return words.Shared(newTerms, e.terms[n-1]) > 0 && (len(figures) == 0 || words.Shared(figures, e.terms[n-1]) > 0)
	}
	if slices.ContainsFunc(cited, supports) {
		return cited
	}
	origin, best := 0, 0
	for i, terms := range e.terms {
		shared, added := words.Shared(all, terms), words.Shared(newTerms, terms)
		sameWords := shared >= 2 && 3*shared >= len(all) && 2*added >= len(newTerms)
		// A wordy sentence also matches if the passage has all its figures, another new word, and a word of the question.
		sameFigures := len(figures) > 0 && words.Shared(figures, terms) == len(figures) && added > len(figures) && shared > added
		if score := shared + added; supports(i+1) && (sameWords || sameFigures) && score > best {
			origin, best = i+1, score
		}
	}
	if origin > 0 {
		return []int{origin}
	}
	// It may be a translation of what it cites, or be worked out from it.
	return cited
}
