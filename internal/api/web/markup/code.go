package markup

import (
	"html"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// highlightTime is how long all the code in one text may take. What is left by then stays plain.
const highlightTime = 300 * time.Millisecond

// languages holds the syntax highlighters (lexers) in use, by each of their names. Only some of chroma's are allowed,
// because the deadline can be checked only between tokens, and others read the whole text before their first token.
var languages = sync.OnceValue(func() map[string]chroma.Lexer {
	byName := map[string]chroma.Lexer{}
	for name := range strings.FieldsSeq(`python r julia matlab sql postgresql mysql json yaml toml ini xml html css bash powershell docker
		makefile diff tex javascript typescript go rust c c++ c# java kotlin scala swift ruby php lua haskell`) {
		lexer := lexers.Get(name)
		for _, alias := range append([]string{name}, lexer.Config().Aliases...) {
			byName[alias] = lexer
		}
	}
	byName["yml"] = byName["yaml"]
	return byName
})

// Code returns source code as highlighted HTML, with spans whose classes are hl-keyword, hl-string and the like.
func Code(language, text string) string { return new(highlighter).code(language, text) }

// highlighter shares highlightTime among the programs in one text.
type highlighter struct{ deadline time.Time }

func (h *highlighter) code(language, text string) string {
	lexer := languages()[strings.ToLower(language)]
	if lexer == nil || len(text) > maxParsed || !h.deadline.IsZero() && time.Now().After(h.deadline) {
		return html.EscapeString(text)
	}
	next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
	if err != nil {
		return html.EscapeString(text)
	}
	if h.deadline.IsZero() { // It starts only now, since a lexer's first use compiles it.
		h.deadline = time.Now().Add(highlightTime)
	}
	var out strings.Builder
	open := ""
	setClass := func(class string) {
		if class != open && open != "" {
			out.WriteString("</span>")
		}
		if class != open && class != "" {
			out.WriteString(`<span class="hl-` + class + `">`)
		}
		open = class
	}
	for time.Now().Before(h.deadline) {
		// A lexer may add or change characters, and what is shown must be what ran.
		token := next()
		if token == chroma.EOF || !strings.HasPrefix(text, token.Value) {
			break
		}
		if text = text[len(token.Value):]; token.Value != "" {
			setClass(classOf(token.Type))
			out.WriteString(html.EscapeString(token.Value))
		}
	}
	setClass("")
	return out.String() + html.EscapeString(text)
}

func classOf(t chroma.TokenType) string {
	switch {
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord:
		return "keyword"
	case t.InCategory(chroma.Comment):
		return "comment"
	case t.InSubCategory(chroma.LiteralString):
		return "string"
	case t.InSubCategory(chroma.LiteralNumber):
		return "number"
	case t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameBuiltin, t == chroma.NameDecorator, t == chroma.NameTag:
		return "name"
	}
	return ""
}
