package ingest

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tmc/langchaingo/textsplitter"
	"golang.org/x/text/unicode/norm"
)

// This file cleans a document's text and splits it into passages: short, overlapping pieces that are indexed and
// returned by searches.

const (
	// passageRunes fits the smallest embedding models, and five such passages fit a small model's prompt.
	passageRunes = 800
	overlapRunes = 100
	labelRunes   = 160
	messageRunes = 500
)

var splitter = textsplitter.NewRecursiveCharacter(
	textsplitter.WithChunkSize(passageRunes), textsplitter.WithChunkOverlap(overlapRunes),
	textsplitter.WithSeparators([]string{"\n\n", "\n", " ", ""}))

func split(section Passage) (passages []Passage) {
	pieces, _ := splitter.SplitText(clean(section.Text)) // It has no cause to fail.
	for _, piece := range pieces {
		if strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			passages = append(passages, Passage{Place: label(section.Place), Text: strings.TrimSpace(piece)})
		}
	}
	return passages
}

// colourCode matches an ANSI colour sequence. In a saved log, it would become part of the word after it.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// clean makes text the same however it was saved, and safe to store: valid UTF-8 with no control but LF and tab.
func clean(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || r == '\ufeff' || r == '\u200b':
			return -1
		}
		return r
	}, colourCode.ReplaceAllString(text, ""))
	var b strings.Builder
	blank := 0
	for line := range strings.SplitSeq(norm.NFC.String(text), "\n") {
		if line = strings.TrimRight(line, " \t"); line != "" {
			blank = 0
		} else if blank++; blank > 1 {
			continue
		}
		b.WriteString(line + "\n")
	}
	return strings.TrimSpace(b.String())
}

// label shortens a title or a heading.
func label(text string) string { return shorten(text, labelRunes) }

// shorten returns one clean line of at most n characters.
func shorten(text string, n int) string {
	line := []rune(strings.Join(strings.Fields(clean(text[:min(len(text), 8*n)])), " "))
	if len(line) > n {
		return string(line[:n-1]) + "…"
	}
	return string(line)
}
