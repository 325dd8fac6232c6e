// Package words reduces text to terms (normalised, stemmed words). Terms is used to index text for keyword search, and
// Distinct and Shared to measure how much two texts overlap.
package words

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

const maxTermRunes = 40

// Terms returns the words of text in order, without case, accents, English endings or English function words.
// Scripts that are written without spaces give each pair of neighbouring characters.
func Terms(text string) []string {
	var (
		terms []string
		word  []rune
	)
	end := func() {
		switch {
		case len(word) > 1 && unspaced(word[0]):
			for i := range word[1:] {
				terms = append(terms, string(word[i:i+2]))
			}
		case len(word) > 0:
			if w := string(word[:min(len(word), maxTermRunes)]); !english.IsStopWord(w) {
				terms = append(terms, english.Stem(w, true))
			}
		}
		word = word[:0]
	}
	for _, r := range norm.NFC.String(strings.Map(withoutAccent, norm.NFKD.String(text))) {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			end()
			continue
		}
		if len(word) > 0 && unspaced(r) != unspaced(word[0]) {
			end()
		}
		word = append(word, unicode.ToLower(r))
	}
	end()
	return terms
}

// Distinct returns each of the Terms of text once, sorted.
func Distinct(text string) []string { return slices.Compact(slices.Sorted(slices.Values(Terms(text)))) }

// Shared counts the terms that two results of Distinct have in common.
func Shared(a, b []string) (n int) {
	for _, term := range a {
		if _, found := slices.BinarySearch(b, term); found {
			n++
		}
	}
	return n
}

// withoutAccent also drops the soft hyphen, which would split a word where a reader sees none.
func withoutAccent(r rune) rune {
	if r >= 0x300 && r <= 0x36f || r == 0xad {
		return -1
	}
	return r
}

// unspaced reports whether r belongs to a script whose text is indexed as pairs of characters, not as words.
func unspaced(r rune) bool {
	// Thai, at U+0E00, is the first of these scripts. Unicode assigns the Japanese long vowel mark, ー, to none of them.
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer))
}
