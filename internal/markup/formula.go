package markup

import (
	"regexp"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

const maxFormula = 1000

// latex matches a formula at the start of a text, within one paragraph. A lone $ is left to mean money.
var latex = regexp.MustCompile(`^(?:\\\(\s*((?:\n?.)+?)\s*\\\)|\\\[\s+((?:\n?.)+?)\s*\\\]|\$\$\s*((?:\n?.)+?)\s*\$\$)`)

// formula reads LaTeX as a code span. Read as Markdown, it would lose its backslashes, stars and underscores.
type formula struct{}

func (formula) Trigger() []byte { return []byte{'\\', '$'} }

func (formula) Parse(parent ast.Node, block text.Reader, _ parser.Context) ast.Node {
	_, at := block.PeekLine()
	lines := parent.Lines()
	if lines.Len() == 0 {
		return nil
	}
	end := min(lines.At(lines.Len()-1).Stop, at.Start+maxFormula)
	match := latex.FindSubmatchIndex(block.Source()[at.Start:max(end, at.Start)])
	if match == nil {
		return nil
	}
	span := ast.NewCodeSpan()
	// One group of the three has matched, and the others are -1.
	span.AppendChild(span, ast.NewRawTextSegment(text.NewSegment(at.Start+max(match[2], match[4], match[6]), at.Start+max(match[3], match[5], match[7]))))
	for stop := at.Start + match[1]; ; block.AdvanceLine() {
		if line, segment := block.PeekLine(); line == nil || stop <= segment.Stop {
			block.Advance(max(stop-segment.Start, 0))
			return span
		}
	}
}
