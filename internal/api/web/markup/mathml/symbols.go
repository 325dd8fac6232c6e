package mathml

import (
	"html"
	"strings"
	"unicode/utf8"
)

// This file has the lookup tables for converting LaTeX to MathML: symbols, functions, accents, spaces and fonts.

// symbols holds the character that each command without arguments stands for.
var symbols = func() map[string]rune {
	m := map[string]rune{}
	// HTML has these under the same names.
	for name := range strings.FieldsSeq(`alpha beta gamma delta zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho varrho
		sigma varsigma tau upsilon chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell hbar aleph Re Im
		times div pm mp oplus ominus otimes odot cap cup setminus wedge vee bullet dagger
		le leq leqslant ge geq geqslant lt gt ne ll gg approx sim simeq cong equiv propto prec succ preceq succeq perp parallel mid nmid
		in notin ni subset supset subseteq supseteq forall emptyset varnothing nabla angle triangle square therefore because top bot
		leftarrow rightarrow leftrightarrow Leftarrow Rightarrow Leftrightarrow longleftarrow longrightarrow Longrightarrow
		Longleftrightarrow uparrow downarrow mapsto iff rightleftharpoons
		sum prod coprod int iiint oint bigcup bigcap bigoplus bigotimes langle rangle lfloor rfloor lceil rceil lbrace rbrace prime checkmark euro`) {
		m[`\`+name] = entity(name)
	}
	for pair := range strings.FieldsSeq(`epsilonϵ varepsilonε phiϕ varphiφ infty∞ partial∂ cdot⋅ ast∗ star⋆ circ∘ neq≠ to→ gets← implies⟹
		exists∃ neg¬ lnot¬ land∧ lor∨ iint∬ dots… ldots… cdots⋯ vdots⋮ ddots⋱ degree° pounds£ lesssim≲ gtrsim≳ colon: backslash∖
		vert| lvert| rvert| Vert‖ lVert‖ rVert‖ |‖ {{ }} %% $$ && ## __`) {
		symbol, size := utf8.DecodeLastRuneInString(pair)
		m[`\`+pair[:len(pair)-size]] = symbol
	}
	return m
}()

var (
	functions = set(`\sin \cos \tan \cot \sec \csc \arcsin \arccos \arctan \sinh \cosh \tanh \coth \exp \ln \log \lg \arg \deg \det \dim
		\ker \gcd \Pr \lim \liminf \limsup \max \min \sup \inf`)
	// hasLimits lists the operators whose subscript and superscript go under and over them, in display mode.
	hasLimits = set(`\sum \prod \coprod \bigcup \bigcap \bigoplus \bigotimes \lim \liminf \limsup \max \min \sup \inf \underbrace \overbrace`)
	// beforeSign lists what makes a following - or + the sign of a number, which has no space after it.
	beforeSign = set(`( [ = , < > \le \leq \ge \geq \ne \neq \approx \times \cdot \to`)
	fonts      = set(`\mathrm \mathit \mathsf \mathtt \mathbf \boldsymbol \bm \mathbb \mathcal \mathscr \mathfrak`)

	accents = map[string]string{
		`\hat`: "ˆ", `\widehat`: "ˆ", `\tilde`: "˜", `\widetilde`: "˜", `\bar`: "¯", `\vec`: "→", `\overrightarrow`: "→", `\dot`: "˙", `\ddot`: "¨",
	}
	spaces = map[string]string{
		`\,`: "0.17em", `\:`: "0.22em", `\;`: "0.28em", `\ `: "0.33em", "\\\n": "0.33em", `\quad`: "1em", `\qquad`: "2em",
	}
	bracketSizes = map[string]string{`\big`: "1.2em", `\Big`: "1.8em", `\bigg`: "2.4em", `\Bigg`: "3em"}
)

func set(names string) map[string]bool {
	m := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		m[name] = true
	}
	return m
}

func entity(name string) rune {
	r, _ := utf8.DecodeRuneInString(html.UnescapeString("&" + name + ";"))
	return r
}

// symbolOf returns the character that is drawn for a token.
func symbolOf(token string) string {
	switch {
	case symbols[token] != 0:
		return string(symbols[token])
	case token == "-":
		return "−"
	}
	return token
}

// inFont returns a Latin letter or a digit in the current font. MathML Core has fonts only as separate characters.
func (p *parser) inFont(r rune) rune {
	upper, lower := 'A' <= r && r <= 'Z', 'a' <= r && r <= 'z'
	switch p.font {
	case `\mathbf`, `\boldsymbol`, `\bm`:
		switch {
		case upper:
			return '𝐀' + r - 'A'
		case lower:
			return '𝐚' + r - 'a'
		case '0' <= r && r <= '9':
			return '𝟎' + r - '0'
		}
	case `\mathbb`, `\mathcal`, `\mathscr`, `\mathfrak`:
		if upper || lower {
			return entity(string(r) + map[string]string{`\mathbb`: "opf", `\mathcal`: "scr", `\mathscr`: "scr", `\mathfrak`: "fr"}[p.font])
		}
	}
	return r
}
