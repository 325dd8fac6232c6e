package mathml

import (
	"regexp"
	"strings"
	"unicode"
)

// command converts a LaTeX command, such as \frac, and the arguments that follow it to one MathML element.
func (p *parser) command(name string) string {
	switch name {
	case `\frac`, `\tfrac`:
		return element("mfrac", p.atom(true), p.atom(true))
	case `\dfrac`, `\cfrac`:
		return element(`mfrac displaystyle="true"`, p.atom(true), p.atom(true))
	case `\binom`, `\dbinom`, `\tbinom`:
		return fenced("(", element(`mfrac linethickness="0"`, p.atom(true), p.atom(true)), ")")
	case `\sqrt`:
		if !p.accept("[") {
			return element("msqrt", p.atom(true))
		}
		index := p.row("]")
		p.expect("]")
		return element("mroot", p.atom(true), index)
	case `\left`:
		opener, inside := p.symbol(), p.row("")
		p.expect(`\right`)
		return fenced(opener, inside, p.symbol())
	case `\middle`:
		return leaf(`mo stretchy="true"`, p.symbol())
	case `\text`, `\textrm`, `\textnormal`, `\mbox`:
		return leaf("mtext", p.text())
	case `\textbf`, `\textit`, `\texttt`:
		return leaf(`mtext class="math-`+name[len(name)-2:]+`"`, p.text())
	case `\operatorname`:
		p.accept("*")
		return function(p.text())
	case `\tag`:
		return element("mrow", space("2em"), leaf("mtext", "("+p.text()+")"))
	case `\pmod`:
		return element("mrow", space("0.5em"), operator("("), function("mod"), p.atom(true), operator(")"))
	case `\bmod`, `\mod`:
		return leaf("mo", "mod")
	case `\not`:
		return leaf("mo", p.symbol()+"\u0338")
	case `\boxed`:
		return element(`mrow class="math-boxed"`, p.atom(true))
	case `\overset`, `\stackrel`, `\underset`:
		script, base := p.atom(true), p.atom(true)
		if name == `\underset` {
			return element("munder", base, script)
		}
		return element("mover", base, script)
	case `\overline`, `\underline`:
		return element(`mrow class="math-`+name[1:]+`"`, p.atom(true))
	case `\underbrace`:
		return element("munder", p.atom(true), leaf("mo", "⏟"))
	case `\overbrace`:
		return element("mover", p.atom(true), leaf("mo", "⏞"))
	case `\displaystyle`:
		return element(`mrow displaystyle="true"`, p.row(""))
	case `\textstyle`:
		return element(`mrow displaystyle="false"`, p.row(""))
	case `\nonumber`, `\notag`, `\!`:
		return element("mrow")
	case `\rm`, `\bf`:
		p.font = `\math` + name[1:]
		return element("mrow")
	case `\begin`:
		return p.environment()
	}
	return p.listedCommand(name)
}

// listedCommand converts a command that is defined by a lookup table: a font, accent, space, bracket size, function or
// symbol.
func (p *parser) listedCommand(name string) string {
	switch symbol := symbols[name]; {
	case fonts[name]:
		if word := upright.FindStringSubmatch(p.rest); word != nil && name == `\mathrm` {
			p.rest = p.rest[len(word[0]):]
			return leaf("mi", word[1])
		}
		outer := p.font
		p.font = name
		defer func() { p.font = outer }()
		return p.atom(true)
	case accents[name] != "":
		return element(`mover accent="true"`, p.atom(true), leaf(`mo stretchy="false"`, accents[name]))
	case spaces[name] != "":
		return space(spaces[name])
	case bracketSizes[strings.TrimRight(name, "lr")] != "":
		size := bracketSizes[strings.TrimRight(name, "lr")]
		return leaf(`mo stretchy="true" minsize="`+size+`" maxsize="`+size+`"`, p.symbol())
	case functions[name]:
		return function(name[1:])
	case symbol == 0:
		return p.fail()
	case unicode.IsUpper(symbol):
		return leaf(`mi mathvariant="normal"`, string(symbol))
	case unicode.IsLetter(symbol) || strings.ContainsRune("∞∂∅∇", symbol):
		return leaf("mi", string(symbol))
	default:
		return operator(string(symbol))
	}
}

// upright is an argument that is one word. As one identifier, its letters keep together.
var upright = regexp.MustCompile(`^\{([A-Za-z]{2,})\}`)

func space(width string) string { return element(`mspace width="` + width + `"`) }

func function(name string) string {
	return leaf(`mo movablelimits="true" lspace="0.17em" rspace="0.17em"`, name)
}

// fenced puts brackets around markup, which grow to its height. Either may be empty.
func fenced(opener, inside, closer string) string {
	return element("mrow", leaf(`mo stretchy="true"`, opener), inside, leaf(`mo stretchy="true"`, closer))
}

// symbol reads the one character that follows a command such as \left. A full stop stands for none.
func (p *parser) symbol() string {
	switch token := p.next(); {
	case token == ".":
		return ""
	case token == "" || token[0] == '\\' && symbols[token] == 0:
		return p.fail()
	default:
		return symbolOf(token)
	}
}

var textEscapes = strings.NewReplacer(`\%`, "%", `\$`, "$", `\&`, "&", `\_`, "_", `\#`, "#", `\{`, "{", `\}`, "}", "{", "", "}", "",
	`\ `, "\u00a0", `\,`, "\u2009", "~", "\u00a0", " ", "\u00a0", "\n", "\u00a0")

// text reads an argument that is words. Its spaces become unbreakable, as a browser would trim those at its ends.
func (p *parser) text() string {
	words := textEscapes.Replace(p.braced())
	if strings.Contains(words, `\`) {
		return p.fail()
	}
	return words
}
