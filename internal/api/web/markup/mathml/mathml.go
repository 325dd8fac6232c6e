// Package mathml converts the LaTeX that is common in models' answers to MathML Core, which browsers draw. Call
// Convert, and use Allow to let its output through an HTML sanitiser.
//
// It has no macros, so its work is bounded by its input. It refuses a formula with anything that it does not know, and
// never leaves a part out.
package mathml

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/microcosm-cc/bluemonday"
)

const maxDepth = 40

// Convert returns a formula as a math element, or false if it is malformed or uses an unknown command.
func Convert(latex string, display bool) (markup string, ok bool) {
	p := parser{rest: latex}
	body := p.lines()
	if p.failed || p.peek() != "" || strings.TrimSpace(latex) == "" {
		return "", false
	}
	if display {
		return element(`math display="block"`, body), true
	}
	return element("math", body), true
}

// Allow adds to a sanitiser's policy the elements and attributes that Convert writes.
func Allow(p *bluemonday.Policy) *bluemonday.Policy {
	elements := strings.Fields("math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover mtable mtr mtd")
	p.AllowNoAttrs().OnElements(elements...)
	p.AllowAttrs(strings.Fields("display displaystyle mathvariant form stretchy movablelimits lspace rspace minsize maxsize width linethickness accent class")...).
		Matching(regexp.MustCompile(`^(block|true|false|normal|prefix|[\d.]+(em)?|math-[a-z]+)$`)).OnElements(elements...)
	return p
}

// element wraps markup in a tag, which may have attributes.
func element(tag string, children ...string) string {
	name, _, _ := strings.Cut(tag, " ")
	return "<" + tag + ">" + strings.Join(children, "") + "</" + name + ">"
}

func leaf(tag, text string) string { return element(tag, html.EscapeString(text)) }

// parser reads a formula by recursive descent. After a failure it sees no more input, so every loop ends.
type parser struct {
	rest   string
	depth  int
	failed bool
	// font is the command, such as \mathbf, that applies to letters at this point.
	font string
}

func (p *parser) fail() string {
	p.failed, p.rest = true, ""
	return ""
}

// peek returns the next token, which is a command or one character, or "" at the end.
func (p *parser) peek() string {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	if name, isCommand := strings.CutPrefix(p.rest, `\`); isCommand {
		_, one := utf8.DecodeRuneInString(name)
		letters := len(name) - len(strings.TrimLeftFunc(name, func(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }))
		return p.rest[:1+max(one, letters)]
	}
	_, size := utf8.DecodeRuneInString(p.rest)
	return p.rest[:size]
}

func (p *parser) next() string {
	token := p.peek()
	p.rest = p.rest[len(token):]
	return token
}

func (p *parser) accept(token string) bool { return p.peek() == token && p.next() == token }

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail()
	}
}

// row reads terms up to the end of a group or a cell, or up to the token stop.
func (p *parser) row(stop string) string {
	var terms []string
	for previous := ""; ; {
		token := p.peek()
		switch {
		case slices.Contains([]string{"", "}", "&", `\\`, `\end`, `\right`, stop}, token):
			return element("mrow", terms...)
		case (token == "-" || token == "+") && beforeSign[previous]:
			terms = append(terms, leaf(`mo form="prefix" lspace="0" rspace="0"`, symbolOf(p.next())))
		default:
			terms = append(terms, p.term())
		}
		previous = token
	}
}

// term reads an atom with its subscript and superscript.
func (p *parser) term() string {
	token, base := p.peek(), element("mrow")
	if token != "^" && token != "_" {
		base = p.atom(false)
	}
	limits := hasLimits[token]
	if p.accept(`\limits`) {
		limits = true
	} else if p.accept(`\nolimits`) {
		limits = false
	}
	var below, above, primes string
	for {
		switch {
		case above == "" && p.accept("'"):
			primes += "′"
		case below == "" && p.accept("_"):
			below = p.atom(true)
		case above == "" && p.accept("^"):
			above = p.atom(true)
		default:
			if primes != "" {
				base = element("mrow", base, leaf(`mo lspace="0" rspace="0"`, primes))
			}
			return attach(base, below, above, limits)
		}
	}
}

// attach sets scripts beside a base or, as limits, under and over it.
func attach(base, below, above string, limits bool) string {
	tags := [3]string{"msub", "msup", "msubsup"}
	if limits {
		tags = [3]string{"munder", "mover", "munderover"}
	}
	switch {
	case below != "" && above != "":
		return element(tags[2], base, below, above)
	case above != "":
		return element(tags[1], base, above)
	case below != "":
		return element(tags[0], base, below)
	}
	return base
}

var number = regexp.MustCompile(`^\d+((\{,\}|,)\d{3})*(\.\d+|\{,\}\d+)?`)

// atom reads a group, a command with its arguments, a number or a character, and returns one element.
// As an argument, a number is one digit long: \frac12 is a half.
func (p *parser) atom(isArgument bool) string {
	if p.depth++; p.depth > maxDepth {
		return p.fail()
	}
	defer func() { p.depth-- }()
	p.peek()
	if digits := number.FindString(p.rest); digits != "" && !isArgument {
		p.rest = p.rest[len(digits):]
		return leaf("mn", strings.Map(p.inFont, strings.ReplaceAll(digits, "{,}", ",")))
	}
	token := p.next()
	switch r, _ := utf8.DecodeRuneInString(token); {
	case token == "{":
		outer := p.font
		group := p.row("")
		p.font = outer
		p.expect("}")
		return group
	case token == "" || strings.Contains("}&^_", token):
		return p.fail()
	case token == "~":
		return leaf("mtext", "\u00a0")
	case r == '\\':
		return p.command(token)
	case unicode.IsDigit(r):
		return leaf("mn", string(p.inFont(r)))
	case unicode.IsLetter(r) && p.font == `\mathrm`:
		return leaf(`mi mathvariant="normal"`, token)
	case unicode.IsLetter(r):
		return leaf("mi", string(p.inFont(r)))
	}
	return operator(symbolOf(token))
}

// operator keeps a bracket from growing, which in LaTeX only \left and \right ask for.
func operator(symbol string) string {
	switch {
	case strings.Contains("|‖/.%$#_!", symbol):
		return leaf(`mo stretchy="false" lspace="0" rspace="0"`, symbol)
	case strings.Contains("()[]{}⟨⟩⌊⌋⌈⌉", symbol):
		return leaf(`mo stretchy="false"`, symbol)
	}
	return leaf("mo", symbol)
}

// braced returns the source of an argument in braces.
func (p *parser) braced() string {
	p.expect("{")
	for i, depth := 0, 1; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				inside := p.rest[:i]
				p.rest = p.rest[i+1:]
				return inside
			}
		}
	}
	return p.fail()
}
