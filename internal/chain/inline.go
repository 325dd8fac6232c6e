package chain

// This file finds the code spans, links and pictures in one line of a model's Markdown.

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxInlineOpeners is the most brackets and backticks that a parsed line may have. Goldmark may search the rest of
// the line from each one and cannot be cancelled, so without a limit a line could take quadratic time.
const maxInlineOpeners = 500

// span is a code span, link or picture, at the byte offsets from start to end.
type span struct {
	kind       ast.NodeKind
	start, end int
	// A link or picture has a destination, and a label between its square brackets.
	destination          string
	labelStart, labelEnd int
}

var inlineParser = parser.NewParser(
	parser.WithBlockParsers(util.Prioritized(anyIndent{parser.NewParagraphParser()}, 1)),
	parser.WithInlineParsers(
		util.Prioritized(spanParser{parser.NewCodeSpanParser()}, 1),
		util.Prioritized(spanParser{parser.NewLinkParser()}, 2),
	),
)

// spans lists a line's spans in order, each before those inside it. ok is false if the line is too costly to parse.
func spans(line string) (all []span, ok bool) {
	if openers := strings.Count(line, "[") + strings.Count(line, "`"); openers == 0 || openers > maxInlineOpeners {
		return nil, openers == 0
	}
	_ = ast.Walk(inlineParser.Parse(text.NewReader([]byte(line))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if s := attached[*span](node); s != nil && entering {
			all = append(all, *s)
		}
		return ast.WalkContinue, nil
	})
	return all, true
}

// spanParser attaches a *span to each node of interest, since the tree does not say where a node ends.
type spanParser struct{ parser.InlineParser }

func (p spanParser) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	_, before := reader.Position() // For a link or picture, this is the label's closing bracket.
	node := p.InlineParser.Parse(parent, reader, pc)
	_, after := reader.Position()
	s := &span{start: before.Start, labelEnd: before.Start, end: after.Start}
	switch n := node.(type) {
	case *ast.CodeSpan:
	case *ast.Link:
		s.start, s.labelStart, s.destination = n.Pos(), n.Pos()+len("["), string(n.Destination)
	case *ast.Image:
		s.start, s.labelStart, s.destination = n.Pos(), n.Pos()+len("!["), string(n.Destination)
	default:
		return node
	}
	s.kind = node.Kind()
	node.SetAttributeString(attachment, s)
	return node
}

// pointsTo reports whether the span's destination starts with one of the prefixes.
func (s span) pointsTo(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s.destination, prefix) {
			return true
		}
	}
	return false
}
