package markup

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// maxWork is about a tenth of a second of parsing. An ordinary text of the greatest size needs a quarter of it.
const maxWork = 30_000_000

// budget limits the work of parsing one Markdown text, counted in bytes that the parser may look at. Goldmark takes
// quadratic time on deep nesting and on unclosed brackets and stars, and cannot be cancelled. So spend panics when the
// budget runs out, and parse recovers.
type budget int

var budgetKey = parser.NewContextKey()

func (b *budget) spend(work int) {
	if *b -= budget(work); *b < 0 {
		panic("the text is too costly to parse")
	}
}

func spend(pc parser.Context, work int) { pc.Get(budgetKey).(*budget).spend(work) }

// parse returns a text's syntax tree, or nil if that takes more than maxWork.
func parse(source []byte) (tree ast.Node) {
	defer func() { _ = recover() }()
	left, pc := budget(maxWork), parser.NewContext()
	pc.Set(budgetKey, &left)
	pipes := bytes.Count(source, []byte(`\|`)) // Goldmark compares each of these in a table with all the others.
	left.spend(pipes * pipes)
	return markdown.Parser().Parse(meteredReader{text.NewReader(source), &left}, parser.WithContext(pc))
}

// meteredReader charges the budget for each line that a block parser looks at, which is once for each level of nesting.
type meteredReader struct {
	text.Reader
	budget *budget
}

func (r meteredReader) PeekLine() ([]byte, text.Segment) {
	const overhead = 50
	line, segment := r.Reader.PeekLine()
	r.budget.spend(overhead + len(line))
	return line, segment
}

// workLimiter is a goldmark inline parser and paragraph transformer that only charges the budget for goldmark's work inside a
// paragraph. It parses nothing.
type workLimiter struct{}

// Trigger lists the characters from which a parser may search the whole paragraph.
func (workLimiter) Trigger() []byte { return []byte("[]*_~`<(") }

func (workLimiter) Parse(parent ast.Node, _ text.Reader, pc parser.Context) ast.Node {
	lines := parent.Lines()
	spend(pc, lines.At(lines.Len()-1).Stop-lines.At(0).Start)
	return nil
}

// Transform charges for link definitions, each of which makes goldmark copy the paragraph's list of lines.
func (workLimiter) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if lines := paragraph.Lines(); lines.Len() > 0 {
		if first := lines.At(0); bytes.HasPrefix(bytes.TrimSpace(first.Value(reader.Source())), []byte("[")) {
			spend(pc, 8*lines.Len()*lines.Len())
		}
	}
}
