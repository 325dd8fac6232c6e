package markup

import (
	"html"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// inertRenderer renders raw HTML in Markdown as escaped text, which goldmark would drop, and an image as a link, so
// that the browser loads nothing.
type inertRenderer struct{}

func (inertRenderer) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindRawHTML, leaf(func(n *ast.RawHTML, source []byte) string {
		switch text := string(n.Segments.Value(source)); text {
		case "<br>", "<br/>", "<br />": // A table's cell has no other way to break a line.
			return "<br>"
		default:
			return html.EscapeString(text)
		}
	}))
	r.Register(ast.KindHTMLBlock, leaf(func(n *ast.HTMLBlock, source []byte) string {
		text := string(n.Lines().Value(source))
		if n.HasClosure() {
			text += string(n.ClosureLine.Value(source))
		}
		return "<p>" + html.EscapeString(text) + "</p>\n"
	}))
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		tag := "</a>"
		if entering {
			tag = `<a href="` + html.EscapeString(string(util.URLEscape(n.(*ast.Image).Destination, true))) + `">`
		}
		_, err := w.WriteString(tag)
		return ast.WalkContinue, err
	})
}

// leaf adapts a function that returns all of a node's HTML to goldmark's renderer interface.
func leaf[N ast.Node](render func(N, []byte) string) renderer.NodeRendererFunc {
	return func(w util.BufWriter, source []byte, n ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if entering {
			_, err = w.WriteString(render(n.(N), source))
		}
		return ast.WalkSkipChildren, err
	}
}
