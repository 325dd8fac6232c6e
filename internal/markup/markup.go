// Package markup turns untrusted Markdown, HTML and code into HTML that is safe to put in a page.
// Nothing that it returns can run a script, carry a style, or make a browser load anything.
package markup

import (
	"bytes"
	"html"
	"regexp"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// maxParsed bounds the text that is parsed, since a parser's time can grow faster than its input.
// Longer text is shown as it is.
const maxParsed = 64 << 10

var markdown = goldmark.New(
	goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.Linkify,
	),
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
	var out bytes.Buffer
	if len(text) > maxParsed || markdown.Convert([]byte(text), &out) != nil {
		return "<pre>" + html.EscapeString(text) + "</pre>"
	}
	return HTML(out.String())
}

// HTML keeps the text, tables, lists and links of a document, and drops the rest.
func HTML(text string) string { return policy.Sanitize(text) }
