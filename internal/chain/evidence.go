package chain

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/knowledge/words"
	"sandchain/pkg/event"
)

var address = regexp.MustCompile(`https?://\S+`)

// evidence is what a run has to show for a sentence. It compares words, so it can find a sentence's origin, but
// cannot tell whether the sentence is true to it.
type evidence struct {
	passages []event.Source
	terms    [][]string
	// given is the question and the code's output, and givenTerms their terms: what needs no source.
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

// weigh returns the passages to cite for a sentence, given those that the model cited.
func (e evidence) weigh(sentence string, cited []int) []int {
	all := words.Distinct(address.ReplaceAllString(sentence, ""))
	// What the sentence adds to the question is what a source must hold, and its figures above all.
	news := slices.DeleteFunc(slices.Clone(all), func(term string) bool { return words.Shared([]string{term}, e.givenTerms) > 0 })
	figures := slices.DeleteFunc(slices.Clone(news), func(term string) bool { return !strings.ContainsFunc(term, unicode.IsDigit) })
	bears := func(n int) bool {
		return words.Shared(news, e.terms[n-1]) > 0 && (len(figures) == 0 || words.Shared(figures, e.terms[n-1]) > 0)
	}
	if slices.ContainsFunc(cited, bears) {
		return cited
	}
	origin, best := 0, 0
	for i, terms := range e.terms {
		shared, added := words.Shared(all, terms), words.Shared(news, terms)
		worded := shared >= 2 && 3*shared >= len(all) && 2*added >= len(news)
		// However it is padded, a sentence is the passage's if that has its subject, all its figures and a word beside them.
		figured := len(figures) > 0 && words.Shared(figures, terms) == len(figures) && added > len(figures) && shared > added
		if score := shared + added; bears(i+1) && (worded || figured) && score > best {
			origin, best = i+1, score
		}
	}
	if origin > 0 {
		return []int{origin}
	}
	// It may be a translation of what it cites, or be worked out from it.
	return cited
}
