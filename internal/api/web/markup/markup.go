// Package markup turns untrusted text into HTML that is safe to put in a page: call Markdown, HTML or Code, according
// to the text's format. Nothing that they return can run a script, carry a style, or make a browser load anything.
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

	"sandchain/internal/api/web/markup/mathml"
)

// Text past these bounds is shown as it is. A parser's time can grow faster than its input, and a short text
// can stand for a huge table, or repeat a long link.
const (
	maxParsed   = 64 << 10
	maxCells    = 100_000
	maxRendered = 2 << 20
)

// markdown is goldmark with four changes. A conditionalParser does not open a block on a line for which its function is
// true, so that a line such as "- 4" in a sum (isTermOfSum) stays text; with nil, it only stays out of formulas. workLimiter
// stops a parse that costs too much. Formulas are typeset. And inertRenderer shows raw HTML as text, and pictures as links.
var markdown = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(inOrder(
			conditionalParser{parser.NewSetextHeadingParser(), isNotUnderline}, conditionalParser{parser.NewThematicBreakParser(), nil},
			conditionalParser{parser.NewListParser(), isTermOfSum}, parser.NewListItemParser(), parser.NewCodeBlockParser(),
			conditionalParser{parser.NewATXHeadingParser(), isNumberSign}, parser.NewFencedCodeBlockParser(),
			conditionalParser{parser.NewBlockquoteParser(), isComparison}, parser.NewHTMLBlockParser(), parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder(
			workLimiter{}, formulaParser{}, backslash{}, parser.NewCodeSpanParser(), parser.NewLinkParser(),
			parser.NewAutoLinkParser(), parser.NewRawHTMLParser(), emphasis{},
		)...),
		parser.WithParagraphTransformers(inOrder(workLimiter{}, parser.LinkReferenceParagraphTransformer, tableTransformer{})...),
		parser.WithASTTransformers(inOrder(extension.NewTableASTTransformer())...),
	)),
	goldmark.WithExtensions(extension.Linkify),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(inOrder(
		inertRenderer{}, extension.NewStrikethroughHTMLRenderer(),
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
	)...)),
)

// inOrder gives each of goldmark's parts priority over those after it.
func inOrder(parts ...any) (prioritized []util.PrioritizedValue) {
	for i, part := range parts {
		prioritized = append(prioritized, util.Prioritized(part, i))
	}
	return prioritized
}

// Only Markdown may yield MathML, all of which package mathml has written.
var htmlPolicy, markdownPolicy = newPolicy(), mathml.Allow(newPolicy())

func newPolicy() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements("p", "br", "hr", "div", "span", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code",
		"b", "strong", "i", "em", "del", "sub", "sup", "small", "ul", "ol", "li", "dl", "dt", "dd",
		"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td")
	p.AllowAttrs("colspan", "rowspan").Matching(bluemonday.Integer).OnElements("th", "td")
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("value").Matching(bluemonday.Integer).OnElements("li")
	p.AllowAttrs("class").Matching(regexp.MustCompile(`^hl-[a-z]+$`)).OnElements("span")
	p.AllowAttrs("href").Matching(linkable).OnElements("a")
	p.AllowURLSchemes("http", "https", "mailto").AllowRelativeURLs(true)
	p.RequireNoReferrerOnFullyQualifiedLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
	return p
}

// Markdown renders text. HTML in it stays text, a picture becomes a link, and LaTeX becomes MathML.
// Where a character could be markup or mathematics, it is shown.
func Markdown(text string) string {
	if len(text) <= maxParsed && maxTableCells(text) <= maxCells {
		var out limitedBuffer
		r := rewriter{source: []byte(text)}
		if tree := parse(r.source); tree != nil && r.rewrite(tree, 0) && markdown.Renderer().Render(&out, r.source, tree) == nil {
			return markdownPolicy.Sanitize(string(out))
		}
	}
	return "<pre>" + html.EscapeString(text) + "</pre>"
}

// maxTableCells is an upper bound on the table cells in text: the most pipes in a line, times the number of lines.
func maxTableCells(text string) int {
	columns, rows := 0, 0
	for line := range strings.Lines(text) {
		columns, rows = max(columns, strings.Count(line, "|")), rows+1
	}
	return columns * rows
}

// limitedBuffer is a writer that fails past maxRendered bytes.
type limitedBuffer []byte

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxRendered {
		return 0, bytes.ErrTooLarge
	}
	*b = append(*b, p...)
	return len(p), nil
}

// HTML keeps the text, tables, lists and links of a document, and drops the rest.
func HTML(text string) string { return htmlPolicy.Sanitize(text) }
