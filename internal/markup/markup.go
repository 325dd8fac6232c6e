// Package markup turns untrusted Markdown, HTML and code into HTML that is safe to put in a page.
// Nothing that it returns can run a script, carry a style, or make a browser load anything.
package markup

import (
	"bytes"
	"html"
	"regexp"
	"strings"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// Text past these bounds is shown as it is. A parser's time can grow faster than its input, and a short text
// can stand for a huge table, or repeat a long link.
const (
	maxParsed   = 64 << 10
	maxCells    = 100_000
	maxRendered = 2 << 20
)

var markdown = goldmark.New(
	goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.Linkify,
	),
	goldmark.WithParserOptions(parser.WithInlineParsers(util.Prioritized(formula{}, 0))),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))),
)

var policy = func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements("p", "br", "hr", "div", "span", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code",
		"b", "strong", "i", "em", "del", "sub", "sup", "small", "ul", "ol", "li", "dl", "dt", "dd",
		"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td")
	p.AllowAttrs("colspan", "rowspan").Matching(bluemonday.Integer).OnElements("th", "td")
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("class").Matching(regexp.MustCompile(`^hl-[a-z]+$`)).OnElements("span")
	p.AllowAttrs("href").Matching(regexp.MustCompile(`^(?i:https?://|mailto:|/v1/)`)).OnElements("a")
	p.AllowURLSchemes("http", "https", "mailto").AllowRelativeURLs(true)
	p.RequireNoReferrerOnFullyQualifiedLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
	return p
}()

// Markdown renders text. HTML in it stays text, and a picture becomes a link.
func Markdown(text string) string {
	var out bounded
	if len(text) > maxParsed || mostCells(text) > maxCells || markdown.Convert([]byte(text), &out) != nil {
		return "<pre>" + html.EscapeString(text) + "</pre>"
	}
	return HTML(string(out))
}

// mostCells is the size of a table as wide as the widest line and as long as the text.
func mostCells(text string) int {
	columns, rows := 0, 0
	for line := range strings.Lines(text) {
		columns, rows = max(columns, strings.Count(line, "|")), rows+1
	}
	return columns * rows
}

type bounded []byte

func (b *bounded) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxRendered {
		return 0, bytes.ErrTooLarge
	}
	*b = append(*b, p...)
	return len(p), nil
}

// HTML keeps the text, tables, lists and links of a document, and drops the rest.
func HTML(text string) string { return policy.Sanitize(text) }
