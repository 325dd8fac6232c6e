package chain

// This file finds the code spans, links and pictures in one line of a model's Markdown.

import (
	"slices"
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

// spans lists a line's spans in order, each before those inside it. It finds none in a line that is too costly to parse.
func spans(line string) (all []span) {
	if openers := strings.Count(line, "[") + strings.Count(line, "`"); openers == 0 || openers > maxInlineOpeners {
		return nil
	}
	_ = ast.Walk(inlineParser.Parse(text.NewReader([]byte(line))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if s := attached[*span](node); s != nil && entering {
			all = append(all, *s)
		}
		return ast.WalkContinue, nil
	})
	return all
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

// Link is a link or a picture in a line of Markdown.
type Link struct {
	// Written is all of its text. In that and in Label, what is inside the label has been rewritten already.
	Written, Label, Destination string
	Picture                     bool
}

// PointsTo reports whether the link's destination starts with one of the prefixes.
func (l Link) PointsTo(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(l.Destination, prefix) })
}

// RewriteInline passes a line's plain text through plain, and each of its links and pictures through link. Code spans stay as
// they are. Either function may be nil. A line that is too costly to parse is all plain text.
func RewriteInline(line string, plain func(string) string, link func(Link) string) string {
	if plain == nil {
		plain = func(text string) string { return text }
	}
	if link == nil {
		link = func(l Link) string { return l.Written }
	}
	all := spans(line)
	var rewrite func(start, end int) string
	rewrite = func(start, end int) string {
		var out strings.Builder
		for len(all) > 0 && all[0].start < end {
			s := all[0]
			all = all[1:]
			if s.start < start {
				continue
			}
			out.WriteString(plain(line[start:s.start]))
			if start = s.end; s.kind == ast.KindCodeSpan {
				out.WriteString(line[s.start:s.end])
				continue
			}
			label := rewrite(s.labelStart, s.labelEnd)
			out.WriteString(link(Link{line[s.start:s.labelStart] + label + line[s.labelEnd:s.end], label, s.destination, s.kind == ast.KindImage}))
		}
		return out.String() + plain(line[min(start, end):end])
	}
	return rewrite(0, len(line))
}
