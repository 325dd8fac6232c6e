package mathml

import (
	"regexp"
	"strings"
	"testing"

	"github.com/microcosm-cc/bluemonday"
)

var (
	attributes = regexp.MustCompile(` [a-z]+="[^"]*"`)
	leaves     = regexp.MustCompile(`</?(mi|mn|mo|mtext|mrow|math)>`)
)

// Each want leaves out attributes, and the tags of leaves and rows.
var formulas = map[string]string{
	`\frac{a+1}{b} \times 1{,}000.5`:                  "<mfrac>a+1b</mfrac>×1,000.5",
	`\frac12 x^23`:                                    "<mfrac>12</mfrac><msup>x2</msup>3",
	`x_i^2 - y' < \sqrt[3]{z}`:                        "<msubsup>xi2</msubsup>−y′&lt;<mroot>z3</mroot>",
	`\sum_{i=1}^n \int_0^\infty \lim_{x \to 0}`:       "<munderover>∑i=1n</munderover><msubsup>∫0∞</msubsup><munder>limx→0</munder>",
	`\left( \alpha \right. \text{ <b> \$5} 5% + 2\%`:  "(α\u00a0&lt;b&gt;\u00a0$55%+2%",
	`\mathbb{R} \mathbf{x} y \mathrm{kg} \hat\beta`:   "ℝ𝐱ykg<mover>βˆ</mover>",
	`\begin{pmatrix} 1 & 2 \\ 3 & 4 \\ \end{pmatrix}`: "(<mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd><mtd>4</mtd></mtr></mtable>)",
	`a &= \boxed{1} \\[2pt] &= \Big(b\quad`:           "<mtable><mtr><mtd>a</mtd><mtd>=1</mtd></mtr><mtr><mtd></mtd><mtd>=(b<mspace></mspace></mtd></mtr></mtable>",
}

func TestConvert(t *testing.T) {
	for latex, want := range formulas {
		markup, ok := Convert(latex, false)
		if got := leaves.ReplaceAllString(attributes.ReplaceAllString(markup, ""), ""); !ok || got != want {
			t.Errorf("%s gave %s, want %s", latex, got, want)
		}
	}
	if markup, _ := Convert(`\frac{ab}2`, true); markup != `<math display="block"><mrow><mfrac><mrow><mi>a</mi><mi>b</mi></mrow><mn>2</mn></mfrac></mrow></math>` {
		t.Errorf("got %s", markup)
	}
}

func TestWhatIsNotUnderstoodIsRefused(t *testing.T) {
	for _, latex := range []string{
		"", `\unknown x`, `\frac{a}`, `{a`, `a}`, `x^`, `\left( a`, `a \right)`, `\text{\alpha}`, `\begin{cases} a`, `\begin{matrix}\end{cases}`,
		`\begin{array}{lxl}a\end{array}`, `a\`, strings.Repeat("{", 100) + strings.Repeat("}", 100),
	} {
		if markup, ok := Convert(latex, false); ok {
			t.Errorf("%s gave %s", latex, markup)
		}
	}
}

func TestEverySymbolHasACharacter(t *testing.T) {
	for name, symbol := range symbols {
		if symbol == '&' && name != `\&` {
			t.Errorf("HTML has no entity for %s", name)
		}
	}
}

func FuzzTheSanitiserChangesNothing(f *testing.F) {
	for latex := range formulas {
		f.Add(latex)
	}
	policy := Allow(bluemonday.NewPolicy())
	f.Fuzz(func(t *testing.T, latex string) {
		if markup, _ := Convert(latex, true); policy.Sanitize(markup) != markup && !strings.ContainsAny(latex, "\r\x00") {
			t.Errorf("%q gave %s, which became %s", latex, markup, policy.Sanitize(markup))
		}
	})
}
