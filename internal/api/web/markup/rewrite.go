package markup

import (
	"bytes"
	"html"
	"regexp"
	"strconv"

	"github.com/yuin/goldmark/ast"

	"sandchain/internal/api/web/markup/mathml"
)

// maxDepth limits the nesting of Markdown. A page is not wide enough to show more.
const maxDepth = 64

var (
	// addressLike tells the target of a link from the arguments in f[1](x).
	addressLike = regexp.MustCompile(`^[a-zA-Z]+:|^#|^[\w.%-]*/[\w./%-]*[a-zA-Z]{2}|\.[a-zA-Z]{2}`)
	linkable    = regexp.MustCompile(`^(?i:https?://|mailto:|/v1/)`)
	itemNumber  = regexp.MustCompile(`^\s*(\d{1,9})[.)]`)
)

// rewriter edits the syntax tree of one Markdown text before it is rendered. It highlights code, and keeps text that
// goldmark would drop or renumber.
type rewriter struct {
	source      []byte
	highlighter highlighter
}

// rewrite changes the nodes below parent. It returns false if they are nested too deep.
func (r *rewriter) rewrite(parent ast.Node, depth int) bool {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if depth > maxDepth || !r.rewrite(n, depth+1) {
			return false
		}
		if other := r.change(n); other != nil {
			parent.ReplaceChild(parent, n, other)
			n = other
		}
	}
	return true
}

// change edits a node, or returns one to take its place.
func (r *rewriter) change(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.FencedCodeBlock:
		language, code := string(n.Language(r.source)), string(n.Lines().Value(r.source))
		if language == "math" && len(code) <= maxFormula {
			if typeset, ok := mathml.Convert(code, true); ok {
				return rawHTML("<p>" + typeset + "</p>\n")
			}
		}
		return rawHTML("<pre><code>" + r.highlighter.code(language, code) + "</code></pre>\n")
	case *ast.LinkReferenceDefinition: // It looks the same as a footnote or an entry in a list of sources.
		return rawHTML("<p>" + html.EscapeString(string(n.Lines().Value(r.source))) + "</p>\n")
	case *ast.AutoLink:
		if n.AutoLinkType == ast.AutoLinkURL && !linkable.Match(n.URL(r.source)) && bytes.HasPrefix(r.source[max(n.Pos(), 0):], []byte("<")) {
			return rawHTML(html.EscapeString("<" + string(n.Label(r.source)) + ">"))
		}
	case *ast.Link:
		if n.Reference == nil && !linkable.Match(n.Destination) && !addressLike.Match(n.Destination) {
			// The sanitiser drops this link's tags, which leaves it as it was written.
			n.InsertBefore(n, n.FirstChild(), rawHTML("["))
			n.AppendChild(n, rawHTML(html.EscapeString("]("+string(n.Destination)+")")))
		}
	case *ast.List:
		r.keepNumbers(n)
	case *ast.Text:
		// Each line of a calculation stays a line.
		if next, ok := n.NextSibling().(*ast.Text); ok && n.SoftLineBreak() && startsWithOperator.Match(r.source[next.Segment.Start:]) {
			n.SetHardLineBreak(true)
		}
	}
	return nil
}

var startsWithOperator = regexp.MustCompile(`^([-+=×÷≈>]|[*/] )`)

// keepNumbers shows the numbers that were written, where a browser would count on from the first.
// A number that repeats the first is Markdown's way to ask for counting.
func (r *rewriter) keepNumbers(list *ast.List) {
	counted := list.Start
	for item := list.FirstChild(); item != nil && list.IsOrdered(); item, counted = item.NextSibling(), counted+1 {
		if m := itemNumber.FindSubmatch(r.source[min(max(item.Pos(), 0), len(r.source)):]); m != nil {
			if written, _ := strconv.Atoi(string(m[1])); written != counted && written != list.Start {
				item.SetAttributeString("value", m[1])
				counted = written
			}
		}
	}
}
