package chain

// This file checks and renumbers the citations in a draft answer. A passage is an excerpt of a document or web page
// that a search returned, and a mark is a citation as written, such as [2].

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"sandchain/pkg/event"
)

const markPattern = `\[\^?\d{1,4}(?:[,;] ?\d{1,4})*\]`

var (
	sentence = regexp.MustCompile(`.*?(?:[.!?](?: ?` + markPattern + `)*(?:\s+|$)|[。！？](?:` + markPattern + `)*|$)`)
	// addressOrMark finds the two kinds of reference that Markdown treats as plain text.
	addressOrMark = regexp.MustCompile(`<?(https?://[^\s<>]*[^\s<>.,;:!?)\]*_])>?| ?(` + markPattern + `)`)
	digits        = regexp.MustCompile(`\d+`)
	sentenceEnd   = regexp.MustCompile(`[.!?。！？]*[\s|]*$`)
)

// Cite checks a draft's references against what the run's searches returned, and lists the sources that it cites.
//
// A citation of a passage that was never returned is removed, and so is an address that the run has not seen. A
// sentence that plainly comes from a passage cites that one, whichever the model named. The sources are then
// numbered from 1. If no search was made, brackets cannot be told from a list of numbers, and the text is left alone.
func (l Log) Cite(prose string) (string, []event.Source) {
	c := citer{evidence: newEvidence(l), sources: []event.Source{}}
	if !l.Searched {
		return prose, c.sources
	}
	return eachSentence(prose, c.check), c.sources
}

// stripCitations removes an earlier answer's citations and warnings. Their numbers would mean other passages now.
func stripCitations(prose string, sources int) string {
	prose, _, _ = strings.Cut(prose, warningMark)
	return eachSentence(prose, func(s string) string {
		return replaceReferences(s, func(ref reference) string {
			if cited := numbers(ref.mark); len(cited) == 1 && cited[0] >= 1 && cited[0] <= sources {
				return ""
			}
			return ref.written
		})
	})
}

// eachSentence rewrites the sentences that are outside code blocks.
func eachSentence(markdown string, rewrite func(string) string) string {
	var out strings.Builder
	done := 0
	for _, b := range append(codeBlocks(markdown), Block{start: len(markdown), end: len(markdown)}) {
		lines := strings.Split(markdown[done:b.start], "\n")
		for i, line := range lines {
			lines[i] = sentence.ReplaceAllStringFunc(line, rewrite)
		}
		out.WriteString(strings.Join(lines, "\n") + markdown[b.start:b.end])
		done = b.end
	}
	return out.String()
}

// reference is a web link (label and address), a bare address, or a citation mark such as [1]. written is its text.
type reference struct{ written, label, address, mark string }

// replaceReferences rewrites the references in a sentence that are outside code spans.
func replaceReferences(sentence string, replace func(reference) string) string {
	plain := func(text string) string {
		return addressOrMark.ReplaceAllStringFunc(text, func(written string) string {
			m := addressOrMark.FindStringSubmatch(written)
			return replace(reference{written: written, address: m[1], mark: m[2]})
		})
	}
	var out strings.Builder
	done := 0
	all, _ := spans(sentence) // If it is too costly to parse, its links are still found, as bare addresses.
	for _, s := range all {
		if s.start < done || s.kind != ast.KindCodeSpan && !s.pointsTo("http://", "https://") {
			continue
		}
		before, written := plain(sentence[done:s.start]), sentence[s.start:s.end]
		if s.kind != ast.KindCodeSpan {
			written = replace(reference{written: written, label: sentence[s.labelStart:s.labelEnd], address: s.destination})
		}
		if written == "" {
			before = strings.TrimSuffix(before, " ")
		}
		out.WriteString(before + written)
		done = s.end
	}
	return out.String() + plain(sentence[done:])
}

func numbers(mark string) (all []int) {
	for _, text := range digits.FindAllString(mark, -1) {
		n, _ := strconv.Atoi(text) // It has at most four digits.
		all = append(all, n)
	}
	return all
}

type citer struct {
	evidence
	// sources lists the passages cited so far. order gives the number that each had in the models' prompts.
	order   []int
	sources []event.Source
}

// isLiteral reports whether a mark is really a list or an index, copied from the question or from the code's output.
// It still counts as a citation if the sentence's words come from the passage with that number.
func (c *citer) isLiteral(sentence, mark string) bool {
	return strings.Contains(c.given, mark) && !slices.Equal(c.attribute(strings.ReplaceAll(sentence, mark, ""), nil), numbers(mark))
}

// check validates a sentence's references, and moves its citations to its end.
func (c *citer) check(s string) string {
	var cited []int
	s = replaceReferences(s, func(ref reference) string {
		text, address, mark := ref.label, ref.address, ref.mark
		page := slices.IndexFunc(c.passages, func(p event.Source) bool {
			return p.URL != "" && strings.TrimSuffix(p.URL, "/") == strings.TrimSuffix(address, "/")
		})
		switch {
		case mark != "" && !c.isLiteral(s, mark):
			cited = append(cited, numbers(mark)...)
			return ""
		case page >= 0:
			if cited = append(cited, page+1); strings.Trim(text, "0123456789") == "" && text != "" {
				return ""
			}
		case address != "" && !c.mentions(address):
			if text == "" {
				return "(an address that no search returned)"
			}
			return text
		}
		return ref.written
	})
	cited = slices.DeleteFunc(cited, func(n int) bool { return n < 1 || n > len(c.passages) })
	var marks []string
	for _, n := range c.attribute(s, cited) {
		if !slices.Contains(c.order, n) {
			source := c.passages[n-1]
			source.Number = len(c.sources) + 1
			c.order, c.sources = append(c.order, n), append(c.sources, source)
		}
		if mark := fmt.Sprintf("[%d]", slices.Index(c.order, n)+1); !slices.Contains(marks, mark) {
			marks = append(marks, mark)
		}
	}
	if len(marks) == 0 {
		return s
	}
	end := sentenceEnd.FindStringIndex(s)[0]
	if strings.Trim(s[:end], " -*:") == "" { // an entry in the model's own list of sources
		return s[:end] + strings.Join(marks, " ") + s[end:]
	}
	return s[:end] + " " + strings.Join(marks, " ") + s[end:]
}
