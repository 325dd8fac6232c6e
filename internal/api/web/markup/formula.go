package markup

import (
	"bytes"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"sandchain/internal/api/web/markup/mathml"
)

// This file finds LaTeX formulas in Markdown, and has package mathml convert them.

const maxFormula = 4000

var (
	environment = regexp.MustCompile(`^\\begin(\{[a-zA-Z]{1,20}\*?\})`)
	// notFormula matches what lies between two dollar signs that stand for money, or name a shell's variables.
	notFormula = regexp.MustCompile("^[\\s),]|[-\\s(/–]$|[`\n]|\\*\\*|^[^\\\\]*[\\pL\\d,.;)]\\s+\\pL\\pL[^\\\\]*$")
)

// formula is LaTeX in a text. Its length, which includes the delimiters, is 0 if there is none.
type formula struct {
	latex   string
	length  int
	display bool
}

// findFormula returns the formula that starts at the offset at: \(…\) or $…$ inline, or \[…\], $$…$$ or \begin…\end as
// a block of its own (display mode).
func findFormula(source []byte, at int, pc parser.Context) formula {
	ahead := source[at:min(len(source), at+maxFormula)]
	between := func(opener, closer string, display bool) formula {
		inside, _, closed := bytes.Cut(ahead[len(opener):], []byte(closer))
		if spend(pc, len(inside)); !closed || util.IsBlank(inside) {
			return formula{}
		}
		spend(pc, 50*len(inside)) // for the regular expressions and the typesetting
		return formula{string(inside), len(opener) + len(inside) + len(closer), display}
	}
	switch string(ahead[:min(len(ahead), 2)]) {
	case `\(`:
		return between(`\(`, `\)`, false)
	case `\[`:
		// Without any of these, it is more likely a pair of escaped brackets.
		if f := between(`\[`, `\]`, true); strings.ContainsAny(f.latex, `\^_=+`) || strings.TrimSpace(f.latex) != f.latex {
			return f
		}
	case `$$`:
		if f := between(`$$`, `$$`, true); !bytes.HasPrefix(ahead[f.length:], []byte("$")) && !strings.HasPrefix(f.latex, "$") {
			return f
		}
	case `\b`:
		if m := environment.FindSubmatch(ahead); m != nil {
			f := between(string(m[0]), `\end`+string(m[1]), true)
			f.latex = string(ahead[:f.length])
			return f
		}
	default:
		if ahead[0] != '$' || at > 0 && (util.IsAlphaNumeric(source[at-1]) || source[at-1] == '$') {
			break
		}
		end := 1
		for ; end < len(ahead) && ahead[end] != '$'; end++ {
			if ahead[end] == '\\' {
				end++
			}
		}
		if spend(pc, end); end >= len(ahead) || end+1 < len(ahead) && (util.IsAlphaNumeric(ahead[end+1]) || ahead[end+1] == '{') {
			break
		}
		if spend(pc, 50*end); !notFormula.Match(ahead[1:end]) {
			return formula{string(ahead[1:end]), end + 1, false}
		}
	}
	return formula{}
}

// formulaParser typesets LaTeX. One that it cannot typeset is shown as code: read as Markdown, it would lose its
// backslashes, stars and underscores.
type formulaParser struct{}

func (formulaParser) Trigger() []byte { return []byte{'\\', '$'} }

func (formulaParser) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	_, at := block.PeekLine()
	lines := parent.Lines()
	f := findFormula(block.Source()[:lines.At(lines.Len()-1).Stop], at.Start, pc)
	if f.length == 0 {
		return nil
	}
	// The lines are read through the block, which leaves out the marks of a quotation around them.
	var whole []byte
	for stop := at.Start + f.length; ; block.AdvanceLine() {
		line, segment := block.PeekLine()
		if line == nil || stop <= segment.Stop {
			whole = append(whole, line[:max(stop-segment.Start, 0)]...)
			block.Advance(max(stop-segment.Start, 0))
			break
		}
		whole = append(whole, line...)
	}
	if typeset, ok := mathml.Convert(findFormula(whole, 0, pc).latex, f.display); ok {
		return rawHTML(typeset)
	}
	return rawHTML("<code>" + html.EscapeString(string(whole)) + "</code>")
}

// rawHTML is a node that is rendered as it is, and then sanitised with the rest.
func rawHTML(markup string) ast.Node {
	node := ast.NewString([]byte(markup))
	node.SetCode(true)
	return node
}

var (
	formulasKey = parser.NewContextKey()
	// codeOrFormula finds the formulas that may take several lines, none of them blank, and steps over code.
	codeOrFormula = regexp.MustCompile("```|`[^`\n]+`|" + `\$\$|\\[\[(]|\\begin\{`)
	blankLine     = regexp.MustCompile(`\n[\s>]*\n`)
)

// insideFormula reports whether a place in the text is after the start of a formula and before its end.
func insideFormula(source []byte, at int, pc parser.Context) bool {
	spans := pc.ComputeIfAbsent(formulasKey, func() any {
		var spans []text.Segment
		fenced, end := false, 0
		for _, m := range codeOrFormula.FindAllIndex(source, -1) {
			if source[m[0]] == '`' {
				fenced = fenced != (source[m[0]+1] == '`')
			} else if !fenced && m[0] >= end {
				if f := findFormula(source, m[0], pc); f.length > 0 && !blankLine.MatchString(f.latex) {
					end = m[0] + f.length
					spans = append(spans, text.NewSegment(m[0], end))
				}
			}
		}
		return spans
	}).([]text.Segment)
	next, _ := slices.BinarySearchFunc(spans, at, func(s text.Segment, at int) int { return s.Start - at })
	return next > 0 && at < spans[next-1].Stop
}
