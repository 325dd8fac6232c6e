package planner

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/knowledge/words"
	"sandchain/pkg/event"
)

var (
	// capitalised takes no single letter: that is an initial, or a variable.
	capitalised = regexp.MustCompile(`(?:^|[^\pL\pM\pN])(\p{Lu}[\pL\pM\pN]+)`)
	// firstWord of a sentence or a line has a capital whether or not it is a name.
	firstWord = regexp.MustCompile(`(?:^|[.!?:]\s|\n)[^\pL]*[\pL\pM\pN]+`)
	// everyday words have a capital, but say how or when, and not what a question is about.
	everyday = words.Distinct(`Python CSV JSON Excel PDF PNG Monday Tuesday Wednesday Thursday Friday Saturday Sunday
		January February March April May June July August September October November December`)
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
		names: names(question),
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
	whole := p.Title + "\n" + p.Text
	shared := words.Shared(c.terms, words.Distinct(whole))
	document, _, _ := strings.Cut(p.Title, ": ") // The rest is the passage's heading.
	subject := capitalTerms(document)
	switch {
	case words.Shared(c.names, subject) > 0:
		return shared, named
	case shared >= c.least && 3*shared >= len(c.terms), words.Shared(c.names, capitalTerms(whole)) > 0:
		return shared, matched
	case shared >= c.least, words.Shared(c.terms, subject) > 0, words.Shared(c.terms, names(p.Text)) > 0:
		return shared, shown
	}
	return shared, dropped
}

func names(text string) []string { return capitalTerms(firstWord.ReplaceAllString(text, " ")) }

func capitalTerms(text string) []string {
	terms := words.Distinct(strings.Join(capitalised.FindAllString(text, -1), " "))
	return slices.DeleteFunc(terms, func(term string) bool { return slices.Contains(everyday, term) })
}
