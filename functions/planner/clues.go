package planner

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/words"
	"sandchain/pkg/event"
)

var (
	// capitalised takes no single letter: that is an initial, or a variable.
	capitalised = regexp.MustCompile(`(?:^|[^\pL\pM\pN])(\p{Lu}[\pL\pM\pN]+)`)
	// firstWord of a sentence or a line has a capital whether or not it is a name.
	firstWord = regexp.MustCompile(`(?:^|[.!?:]\s|\n)[^\pL]*[\pL\pM\pN]+`)
)

// clues are what ties a question to a passage.
type clues struct {
	terms, names []string
	// least is the number of shared terms that is more than chance.
	least int
}

func newClues(question string, followUp bool) clues {
	c := clues{
		terms: slices.DeleteFunc(words.Distinct(question), func(term string) bool { return !strings.ContainsFunc(term, unicode.IsLetter) }),
		names: capitalTerms(firstWord.ReplaceAllString(question, " ")),
		least: 2,
	}
	if followUp || len(c.terms) == 1 { // A follow-up may add just one word to the question before.
		c.least = 1
	}
	return c
}

// weigh counts the terms that a passage shares with the question, and judges the lead. A question in the asker's own
// words may share nothing with its passage but the name of what it is about.
func (c clues) weigh(p event.Source) (int, strength) {
	shared := words.Shared(c.terms, words.Distinct(p.Title+"\n"+p.Text))
	document, _, _ := strings.Cut(p.Title, ": ") // The rest is the passage's heading.
	subject := capitalTerms(document)
	switch {
	case words.Shared(c.names, subject) > 0:
		return shared, named
	case shared >= c.least && 3*shared >= len(c.terms):
		return shared, matched
	case shared >= c.least || words.Shared(c.terms, subject) > 0 || words.Shared(c.names, capitalTerms(p.Title+"\n"+p.Text)) > 0:
		return shared, shown
	}
	return shared, dropped
}

func capitalTerms(text string) []string {
	return words.Distinct(strings.Join(capitalised.FindAllString(text, -1), " "))
}
