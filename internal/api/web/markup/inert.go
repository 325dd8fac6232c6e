package markup

import (
	"html"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// inert renders the nodes that goldmark would otherwise drop, or load from elsewhere.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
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

func leaf[N ast.Node](render func(N, []byte) string) renderer.NodeRendererFunc {
	return func(w util.BufWriter, source []byte, n ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if entering {
			_, err = w.WriteString(render(n.(N), source))
		}
		return ast.WalkSkipChildren, err
	}
}
