package markup

import (
	"html"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// highlightTime is how long one program may take. What is left by then stays plain.
const highlightTime = 2 * time.Second

// Code returns a program's text, with spans whose classes are hl-keyword, hl-string and the like.
func Code(language, text string) string {
	lexer := lexers.Get(language)
	if lexer == nil || len(text) > maxParsed {
		return html.EscapeString(text)
	}
	next, err := chroma.Coalesce(lexer).Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
	if err != nil {
		return html.EscapeString(text)
	}
	var out strings.Builder
	for deadline := time.Now().Add(highlightTime); time.Now().Before(deadline); {
		// A lexer may add or change characters, and what is shown must be what ran.
		token := next()
		if token == chroma.EOF || !strings.HasPrefix(text, token.Value) {
			break
		}
		text = text[len(token.Value):]
		if class := classOf(token.Type); class != "" {
			out.WriteString(`<span class="hl-` + class + `">` + html.EscapeString(token.Value) + "</span>")
		} else {
			out.WriteString(html.EscapeString(token.Value))
		}
	}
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
