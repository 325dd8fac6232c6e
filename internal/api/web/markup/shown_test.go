package markup

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEveryCharacterShows(t *testing.T) {
	for _, text := range []string{
		"2*3*4", "a*b + c*d", "2**3**4", "x**2 + y**2", "(a+b)*(c+d)*e", "2*(3+4)*5", "5%*2*3", "长*宽*高", "2*-3*4", "A'*B'*C",
		`COUNT(*) and COUNT(*)`, `"*" or "*"`, "*.py and *.txt", "f(*args, **kwargs)", "__init__ and __name__",
		"5~10 and 20~30", "~5 to 10~", "a_1 + b_2", "(a)_1 + b_{2}", "x<y", "x<y and y>z", "vector<std::string>", "f[1](x) + g[2](0.5)",
		"$5 and $10", "$5-$10", "from $5, or 6$", "price ($) and cost ($)", "$HOME/$USER", "${a}/${b}", "US$5 or CA$7", "$$ or $$$",
		`C:\Users\_me\.config`, `\\server\share`, `\d+\.\d+`, "[1]: Smith", "[1]: https://example.com/a",
		"1200\n- 300\n+ 50\n= 950", "Total = 100\n- 20", "100\n+ 20\n+ 3", "Revenue\n- Costs\n= Profit", "x = a\n  - b\n  + c", "12\n* 3\n= 36",
		"- 5 + 3 = -2", "+ 5 from tax", "a\n=\nb", "-", "> 5 kg", ">= 3", "# of rows: 5", "+ fast\n- costly",
	} {
		if got := read(t, Markdown(text)); !slices.Equal(strings.Fields(got), strings.Fields(text)) {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestMarkupStillWorks(t *testing.T) {
	for text, want := range map[string]string{
		"*a* _b_ **c**[1] ***d*** ~~e~~ (*f*)": "<em>a</em> <em>b</em> <strong>c</strong>[1] <em><strong>d</strong></em> <del>e</del> (<em>f</em>)",
		"**2*3*4 = 24** and **x**2**":          "<strong>2*3*4 = 24</strong> and <strong>x**2</strong>",
		"**$5** or **$6**, 这是**重点**内容":         "<strong>$5</strong> or <strong>$6</strong>, 这是<strong>重点</strong>内容",
		`\*a\* 1\. \$5`:                        "*a* 1. $5",
		"Sizes:\n- 3\n- 4":                     "<li>3</li>\n<li>4</li>",
		"In 2024\n- 3 apples\n- 4 pears":       "<li>3 apples</li>\n<li>4 pears</li>",
		"- 2 + 2 = 4\n- 3 + 3 = 6":             "<li>2 + 2 = 4</li>",
		"+ one\n+ two":                         "<li>one</li>",
		"- a\n  + b\n- c = d\n  = 5":           "<li>b</li>",
		"100\n- 20\n---\n80":                   "<p>100<br>\n- 20</p>\n<hr>",
		"Title\n---\n> quoted":                 "<h2>Title</h2>\n<blockquote>",
		"3. a\n7. b\n8. c":                     "<li value=\"7\">b</li>\n<li>c</li>",
		"1. a\n1. b":                           "<li>b</li>",
		"see www.example.com":                  `<a href="http://www.example.com"`,
		"[the plot](plot.png)":                 "<p>the plot</p>",
		"```PY\nif 1\n```":                     `<span class="hl-keyword">if</span>`,
	} {
		if got := Markdown(text); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, which lacks %q", text, got, want)
		}
	}
}

func TestATableKeepsEveryCell(t *testing.T) {
	for rows, want := range map[string]string{
		"| 1 | 2 | *3* |\n| 4 |":     "<th>b</th><th></th></tr></thead><tbody><tr><td>1</td><td>2</td><td><em>3</em></td></tr><tr><td>4</td><td></td><td></td>",
		"1 | 2 | 3 | 4":              "<td>3</td><td>4</td>",
		"|$5|$6|$7|":                 "<td>$5</td><td>$6</td><td>$7</td>",
		"| `a|b` | or |":             "<td><code>a|b</code></td><td>or</td></tr>",
		"| `a\\|b` | c\\|d | e |":    "<td><code>a|b</code></td><td>c|d</td><td>e</td>",
		"| $P(A|B)$ | conditional |": "</math></td><td>conditional</td></tr>",
	} {
		if got := strings.ReplaceAll(Markdown("Above\n| a | b |\n|---|---|\n"+rows), "\n", ""); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, which lacks %q", rows, got, want)
		}
	}
}

func TestFormulasAreTypeset(t *testing.T) {
	const inline, display = "<math>", `<math display="block">`
	for _, c := range []struct{ text, tag, shown string }{
		{`so \( a*b*c \), $5 and $6`, inline, "so a*b*c, $5 and $6"},
		{`$x_1$ and $F = ma$, at $\$5$.`, inline, "x1 and F=ma, at $5."},
		{`It costs $5, so $2x$ is due`, inline, "It costs $5, so 2x is due"},
		{"\\[\n\\{x_1\\} < y\n\\]\nend", display, "{x1}<y\nend"},
		{`\[x^2\]`, display, "x2"},
		{"So: $$\na\n- b\n=\nc\n$$\n- item", display, "So: a−b=c\n\nitem"},
		{"> $$\n> a\n> + b\n> $$", display, "a+b"},
		{"1. Step\n   \\[\n   a \\\\\n   - b\n   \\]", display, "Step\na−b"},
		{"\\begin{align*}\na &= b\n\\end{align*}", display, "a=b"},
		{"```math\n\\pi\n```", display, "π"},
		{`\( \unknown{a_1}*b*<i> \)`, "<code>", `\( \unknown{a_1}*b*<i> \)`},
		{"`$x$`", "<code>", "$x$"},
	} {
		if got := Markdown(c.text); !strings.Contains(got, c.tag) || strings.TrimSpace(read(t, got)) != c.shown {
			t.Errorf("%q gave %q, want %s and %q", c.text, got, c.tag, c.shown)
		}
	}
	if got := HTML("<math><mi>x</mi></math>"); got != "x" {
		t.Errorf("foreign MathML gave %q", got)
	}
}

func fill(unit string) string { return strings.Repeat(unit, (maxParsed-100)/len(unit)) }

// costly holds texts on which goldmark alone takes quadratic time.
var costly = map[string]string{
	"quotes": fill(">"), "lists": fill("* ") + "word", "numbers": fill("1. "), "both": fill("> - "),
	"blank lines": strings.Repeat("- ", 30) + "word" + fill("\n"), "brackets": fill("["), "links": fill("[a]("), "titles": fill(`[a](b "`),
	"stars": fill("*a_ "), "tags": fill("a<!--"), "definitions": fill("[a]:b\n"), "pipes": "a|\n-|\n" + fill("`\\|`\n"),
}

func TestACostlyTextIsShownAsItIs(t *testing.T) {
	for name, text := range costly {
		if parse([]byte(text)) != nil {
			t.Errorf("%s was parsed to its end", name)
		}
		if got := Markdown(text); !strings.HasPrefix(got, "<pre>") || read(t, got) != text {
			t.Errorf("%s gave %.50q", name, got)
		}
	}
}

func TestALongOrdinaryTextIsRendered(t *testing.T) {
	for _, part := range []string{
		"## Part\n\n" + strings.Repeat("Sales (net) rose **5%** to $12 [1], as `sum()` and $x_1^2$ show. ", 8) + "\n\n",
		"- **Item**: a point\n  - and another\n", "| a | 1.5 | **b** |\n|---|---|---|\n", "\\[ \\frac{a}{b} = \\sqrt{c} \\]\n\n",
	} {
		if got := Markdown(fill(part)); strings.HasPrefix(got, "<pre>") {
			t.Errorf("%q was left plain", part)
		}
	}
}

func BenchmarkCostlyTexts(b *testing.B) {
	texts := maps.Clone(costly)
	texts["fences"], texts["programs"] = fill("```x\n```\n"), fill("```c\n"+strings.Repeat("a ", 4000)+"\n```\n")
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Markdown(texts[name])
			}
		})
	}
	for i, unit := range []string{"<div>", "<a>", "<object>", "<table><td>", " a=b"} {
		text := "<p " + strings.Repeat(unit, 2<<20/len(unit)) + ">"
		b.Run(fmt.Sprint("html", i), func(b *testing.B) {
			for b.Loop() {
				HTML(text)
			}
		})
	}
}
