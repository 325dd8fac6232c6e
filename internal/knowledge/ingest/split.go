package ingest

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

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
	// windowBytes bounds what the splitter is given at once: it may make a string of each character.
	windowBytes = 256 << 10
)

var splitter = textsplitter.NewRecursiveCharacter(
	textsplitter.WithChunkSize(passageRunes), textsplitter.WithChunkOverlap(overlapRunes),
	textsplitter.WithSeparators([]string{"\n\n", "\n", " ", ""}))

// maxPassages returns the most passages allowed for a size limit, which is over twice what the densest table gives.
// Without it, a file of nothing but headings would take hundreds of times its size to store.
func maxPassages(limit int64) int { return int(max(limit/32, 1<<15)) }

func tooManyPassages(limit int64) error {
	return errorf("it has more than %d passages, the most that SANDCHAIN_MAX_DOCUMENT allows: split it", maxPassages(limit))
}

func split(sections []Passage, limit int64) ([]Passage, error) {
	var passages []Passage
	for _, section := range sections {
		for text := clean(section.Text); text != ""; {
			end := windowEnd(text)
			pieces, err := splitter.SplitText(text[:end])
			if err != nil {
				return nil, err
			}
			for _, piece := range pieces {
				if strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
					passages = append(passages, Passage{label(section.Place), strings.TrimSpace(piece)})
				}
			}
			if len(passages) > maxPassages(limit) {
				return nil, tooManyPassages(limit)
			}
			text = text[end:]
		}
	}
	return passages, nil
}

// windowEnd returns how much of text to give the splitter next: up to windowBytes, ending at a break if possible.
func windowEnd(text string) int {
	if len(text) <= windowBytes {
		return len(text)
	}
	for _, gap := range []string{"\n\n", "\n", " "} {
		if at := strings.LastIndex(text[:windowBytes], gap); at > windowBytes/2 {
			return at
		}
	}
	end := windowBytes
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return end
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

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// label shortens a title or a heading to one line of at most labelRunes.
func label(text string) string {
	line := []rune(oneLine(clean(text[:min(len(text), 8*labelRunes)])))
	if len(line) > labelRunes {
		return string(line[:labelRunes-1]) + "…"
	}
	return string(line)
}
