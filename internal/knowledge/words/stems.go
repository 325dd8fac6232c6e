package words

import (
	"slices"
	"strings"
	"unicode"

	"github.com/abadojack/whatlanggo"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/turkish"
	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// Text in other languages than English is indexed by its stems as well as by its Terms, which earlier releases stored
// alone. A stem has a mark, so that it never matches an English word with the same letters.
const stemMark = "~"

type stemmer func(*snowballstem.Env) bool

var latinStemmers = map[whatlanggo.Lang]stemmer{
	whatlanggo.Dan: danish.Stem, whatlanggo.Nld: dutch.Stem, whatlanggo.Fin: finnish.Stem, whatlanggo.Fra: french.Stem,
	whatlanggo.Deu: german.Stem, whatlanggo.Hun: hungarian.Stem, whatlanggo.Ita: italian.Stem, whatlanggo.Nob: norwegian.Stem,
	whatlanggo.Por: portuguese.Stem, whatlanggo.Ron: romanian.Stem, whatlanggo.Spa: spanish.Stem, whatlanggo.Swe: swedish.Stem,
	whatlanggo.Tur: turkish.Stem,
}

// PassageStems returns the stems of the words of text that are not English. Russian and Arabic are known by their
// scripts; the language of words in Latin letters is guessed from all of text.
func PassageStems(text string) []string {
	among := whatlanggo.Options{Whitelist: map[whatlanggo.Lang]bool{}}
	for language := range latinStemmers {
		among.Whitelist[language] = true
	}
	language := whatlanggo.DetectLangWithOptions(text, among)
	// Tables and names resemble any language a little, so the guess must clearly beat English.
	among.Whitelist = map[whatlanggo.Lang]bool{language: true, whatlanggo.Eng: true}
	if guess := whatlanggo.DetectWithOptions(text, among); guess.Confidence > 0.5 && latinStemmers[guess.Lang] != nil {
		return stems(text, latinStemmers[guess.Lang])
	}
	return stems(text)
}

// QueryStems returns, once each, the stems that the words of text have in any language: a query is too short to tell.
func QueryStems(text string) []string {
	var all []stemmer
	for _, stem := range latinStemmers {
		all = append(all, stem)
	}
	return slices.Compact(slices.Sorted(slices.Values(stems(text, all...))))
}

func stems(text string, latin ...stemmer) (found []string) {
	// The stemmers need accents, and so come before those are removed. Russian's ё is often written е.
	text = strings.NewReplacer("ё", "е", "\u00ad", "").Replace(strings.ToLower(norm.NFKC.String(text)))
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) }) {
		var stemmers []stemmer
		switch letters := []rune(word); {
		case len(letters) > maxTermRunes || english.IsStopWord(word):
		case unicode.Is(unicode.Cyrillic, letters[0]):
			stemmers = []stemmer{russian.Stem}
		case unicode.Is(unicode.Arabic, letters[0]):
			stemmers = []stemmer{arabic.Stem}
		case unicode.Is(unicode.Latin, letters[0]):
			stemmers = latin
		}
		for _, stem := range stemmers {
			env := snowballstem.NewEnv(word)
			stem(env)
			found = append(found, stemMark+strings.Map(withoutAccent, norm.NFD.String(env.Current())))
		}
	}
	return found
}
