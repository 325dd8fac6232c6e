package small

// This file scores how well a passage (an excerpt of a document) matches a question, by the words that they share.

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/knowledge/words"
	"sandchain/pkg/event"
)

var (
	// capitalised matches a word that starts with a capital. It skips single letters, which are initials or variables.
	capitalised = regexp.MustCompile(`(?:^|[^\pL\pM\pN])(\p{Lu}[\pL\pM\pN]+)`)
	// firstWord matches the first word of a sentence or line, which has a capital whether or not it is a name.
	firstWord = regexp.MustCompile(`(?:^|[.!?:]\s|\n)[^\pL]*[\pL\pM\pN]+`)
	// commonNames are capitalised words that name a format or a date, and so do not identify a question's subject.
	commonNames = words.Distinct(`Python CSV JSON Excel PDF PNG Monday Tuesday Wednesday Thursday Friday Saturday Sunday
		January February March April May June July August September October November December`)
)

// keywords holds a question's search terms, and those of them that look like proper names.
type keywords struct {
	terms, names []string
	// minShared is how many terms a passage must share with the question to count as more than coincidence.
	minShared int
}

func newKeywords(question string, followUp bool) keywords {
	c := keywords{
		terms:     slices.DeleteFunc(words.Distinct(question), func(term string) bool { return !strings.ContainsFunc(term, unicode.IsLetter) }),
		names:     names(question),
		minShared: 2,
	}
	if followUp || len(c.terms) == 1 { // A follow-up may add just one word to the question before.
		c.minShared = 1
	}
	return c
}

// score returns how many terms a passage shares with the question, and how relevant that makes it. One shared name is
// enough, because a paraphrased question may have nothing else in common with the passage that answers it.
func (c keywords) score(p event.Source) (int, relevance) {
	whole := p.Title + "\n" + p.Text
	shared := words.Shared(c.terms, words.Distinct(whole))
	document, _, _ := strings.Cut(p.Title, ": ") // The rest is the passage's heading.
	subject := capitalTerms(document)
	switch {
	case words.Shared(c.names, subject) > 0:
		return shared, titleMatch
	case shared >= c.minShared && 3*shared >= len(c.terms), words.Shared(c.names, capitalTerms(whole)) > 0:
		return shared, strongMatch
	case shared >= c.minShared && 4*shared >= len(c.terms), words.Shared(c.terms, subject) > 0, words.Shared(c.terms, names(p.Text)) > 0:
		return shared, weakMatch
	}
	return shared, irrelevant
}

func names(text string) []string { return capitalTerms(firstWord.ReplaceAllString(text, " ")) }

func capitalTerms(text string) []string {
	terms := words.Distinct(strings.Join(capitalised.FindAllString(text, -1), " "))
	return slices.DeleteFunc(terms, func(term string) bool { return slices.Contains(commonNames, term) })
}
