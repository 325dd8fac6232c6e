package markup

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// This file stops Markdown from reading a line of a calculation, such as "- 3" or "> 5", as the start of a list, a
// quotation or a heading, which would drop the operator.

// conditionalParser wraps a goldmark block parser. It leaves a line as text if it is inside a LaTeX formula, or if
// isText returns true.
type conditionalParser struct {
	parser.BlockParser
	isText func(lineContext) bool
}

// lineContext is a line and its neighbours, without line ends.
type lineContext struct {
	// previous is the last line of the paragraph that the line would continue, if any.
	previous string
	line     string
	// following holds the next few lines, up to the end of the block, without those that are indented further.
	following []string
}

func (u conditionalParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	_, segment := reader.PeekLine()
	paragraph, continues := pc.LastOpenedBlock().Node.(*ast.Paragraph)
	if _, nextItem := parent.(*ast.List); nextItem {
		return u.BlockParser.Open(parent, reader, pc)
	}
	if continues && insideFormula(reader.Source(), segment.Start, pc) {
		return nil, parser.NoChildren
	}
	if u.isText != nil {
		const reach = 400
		source := reader.Source()
		var c lineContext
		if continues && paragraph.Lines().Len() > 0 {
			last := paragraph.Lines().At(paragraph.Lines().Len() - 1)
			c.previous = string(bytes.TrimSpace(source[last.Start:min(last.Stop, last.Start+reach)]))
		}
		c.line, c.following = linesAtOneDepth(string(source[segment.Start:min(len(source), segment.Start+reach)]), reader.LineOffset())
		spend(pc, 5*reach)
		if u.isText(c) {
			return nil, parser.NoChildren
		}
	}
	return u.BlockParser.Open(parent, reader, pc)
}

// linesAtOneDepth returns the first line of ahead, which starts at the given column, and the following lines of the
// same block that are indented no further.
func linesAtOneDepth(ahead string, column int) (first string, following []string) {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	first, ahead, _ = strings.Cut(ahead, "\n")
	for line := range strings.Lines(ahead) {
		if strings.TrimSpace(line) == "" || indent(line) < column {
			break
		}
		if indent(line) <= column+indent(first) {
			following = append(following, strings.TrimSpace(line))
		}
	}
	return strings.TrimSpace(first), following
}

var (
	signed = regexp.MustCompile(`^[-+*](\s|$)`)
	// arithmetic has numbers, operators and one-letter names, but no words.
	arithmetic = regexp.MustCompile(`^\pL?([-+*/×÷·^=≈%().,\s\pN\p{Sc}]+\pL?)*$`)
	amount     = regexp.MustCompile(`^\(?\p{Sc}?\s?\d`)
	// unfinishedSum is an equation that ends in an operand, or any line that ends in a number.
	unfinishedSum = regexp.MustCompile(`=.*[\pL)]$|\d[)%\p{Sc}]?$`)
	comparison    = regexp.MustCompile(`^>(=|\s?-?\p{Sc}?\d)`)
)

// isTermOfSum reports whether a line that could start a bulleted list is part of a calculation instead.
func isTermOfSum(c lineContext) bool {
	if !signed.MatchString(c.line) {
		return false
	}
	sign, term := c.line[0], strings.TrimSpace(c.line[1:])
	siblings := 0
	for _, line := range c.following {
		switch {
		case line[0] == '=':
			return true
		case !signed.MatchString(line):
		case line[0] == sign:
			siblings++
		case line[0] != '*' && sign != '*': // No list mixes - and +.
			return true
		}
	}
	switch {
	case signed.MatchString(c.previous): // That line was left as text, so this one continues its sum.
		return true
	case sign == '+' && amount.MatchString(term):
		return true
	case unfinishedSum.MatchString(c.previous) && !strings.Contains(term, "="):
		return arithmetic.MatchString(term) || sign == '+' || siblings == 0 && amount.MatchString(term)
	}
	return sign != '*' && siblings == 0 && !strings.HasSuffix(c.previous, ":") && arithmetic.MatchString(term) && !isLetter(term)
}

func isLetter(s string) bool { return len(s) == 1 && s[0] >= 'A' }

// isComparison reports whether a line that could start a quotation starts with "greater than".
func isComparison(c lineContext) bool { return comparison.MatchString(c.line) }

// isNotUnderline reports whether a line of = or - is a lone operator, or the rule under a sum.
func isNotUnderline(c lineContext) bool { return len(c.line) == 1 || signed.MatchString(c.previous) }

// isNumberSign reports whether a line starts with # as a word, as in "# of rows".
func isNumberSign(c lineContext) bool { return strings.HasPrefix(c.line, "# of ") }
