package ingest

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"sandchain/internal/encoding/textfile"
)

// readHTML extracts a page's visible text, in one section for each heading. It does not use langchaingo's loader, which
// keeps scripts, and joins the words of neighbouring blocks.
func readHTML(_ context.Context, data []byte, _ int64) (Document, error) {
	text, err := decodePage(data)
	if err != nil {
		return Document{}, err
	}
	page, err := goquery.NewDocumentFromReader(strings.NewReader(text))
	if err != nil {
		return Document{}, errorf("it is damaged (%v): save it again", err)
	}
	title := page.Find("head title").First().Text()
	page.Find("head, script, style, noscript, template, svg, iframe, nav, [hidden]").Remove()
	var o outline
	walk(&o, page.Nodes[0], false)
	d := o.document()
	d.Title = cmp.Or(d.Title, title)
	return d, nil
}

// decodePage converts a page to UTF-8. If it is not Unicode, the encoding that it declares is preferred to a guess.
func decodePage(data []byte) (text string, err error) {
	guess, err := textfile.Detect(bytes.NewReader(data))
	if err == nil {
		text, err = guess.Decode(data)
	}
	if err != nil {
		return "", Error(err.Error())
	}
	if guess == textfile.Windows1252 || guess == textfile.Latin1 {
		if declared, name, _ := charset.DetermineEncoding(data, ""); name != "utf-8" {
			return declared.NewDecoder().String(string(data))
		}
	}
	return text, nil
}

// walk writes the text of n and its descendants to o. If verbatim is set, as inside <pre>, white space is kept.
func walk(o *outline, n *html.Node, verbatim bool) {
	before, after := "", ""
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		o.heading(int(n.Data[1]-'0'), goquery.NewDocumentFromNode(n).Text())
		return
	case atom.P, atom.Pre, atom.Table, atom.Blockquote, atom.Section, atom.Article, atom.Ul, atom.Ol, atom.Dl, atom.Figure, atom.Hr:
		before, after = "\n\n", "\n\n"
	case atom.Div, atom.Header, atom.Footer, atom.Main, atom.Aside, atom.Address, atom.Details, atom.Summary, atom.Figcaption, atom.Caption:
		before, after = "\n", "\n"
	case atom.Br, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Option:
		before = "\n"
	case atom.Td, atom.Th:
		after = " | "
	case atom.Sup:
		before = "^" // Or 10² would read as 102.
	}
	if n.Type == html.TextNode {
		if before = n.Data; !verbatim {
			// The dots make oneLine keep one space at either end, if there was any.
			marked := oneLine("." + n.Data + ".")
			before = marked[1 : len(marked)-1]
		}
	}
	o.write(before)
	for child := range n.ChildNodes() {
		walk(o, child, verbatim || n.DataAtom == atom.Pre)
	}
	o.write(after)
}
