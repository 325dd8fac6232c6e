package page

import (
	"testing"

	"sandchain/test/servertest"
)

const mathematics = `So 2*3*4 is 24, in 5~10 or 20~30 days, for $5 and $10.

1200
- 300
+ 50
= 950

| Item | Price |
|---|---|
| Tea | 3 | an extra cell |

With $a \ne 0$ and \(\bar{x} = -\sqrt{\sigma^2}\), but not \(\unknown{y}\):

$$
x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}
- \sum_{i=1}^{n} \left( \frac{1}{i} \right)^2 + \int_0^\infty \sin(t)\,dt + \lim_{h \to 0} f'(h) + \alpha\beta\gamma + \overline{AB}
$$

\begin{align*}
A &= \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} \\
\text{Total cost} &= \boxed{\$1{,}000 \times 5\%}
\end{align*}

مرحبا بالعالم، هذه هي النتيجة!

- البند الأول
- البند الثاني`

func TestAnAnswerShowsItsMathematics(t *testing.T) {
	s, _ := servertest.StartWithModel(t, saying("print(1)", mathematics))
	b := open(t, s.URL)
	b.ask("Work it out.")
	b.settled(1)
	b.see(".answer", "So 2*3*4 is 24, in 5~10 or 20~30 days, for $5 and $10.")
	b.see(".answer", "1200\n- 300\n+ 50\n= 950")
	b.see(".answer td", "an extra cell")
	b.see(".answer code", `\(\unknown{y}\)`)
	b.count(".answer math", 4)
	b.until(`(([over, under]) => over.bottom <= under.top)([...document.querySelector(".answer mfrac").children].map((e) => e.getBoundingClientRect()))`)
	directions := `[".answer > p", ".answer > p:last-of-type", ".answer li"].map((s) => getComputedStyle(document.querySelector(s)).direction).join()`
	if got := eval[string](b, directions); got != "ltr,rtl,rtl" {
		t.Errorf("the directions are %s", got)
	}
	b.look("mathematics")
}
