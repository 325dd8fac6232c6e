package page

import (
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"sandchain/test/servertest"
)

func TestErrorsAreInThePagesWords(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_TENANT_RATE=1", "SANDCHAIN_MAX_FILES=1")
	b := open(t, s.URL)
	apiWords := regexp.MustCompile(`field|event|workspace|Retry-After|SANDCHAIN_|/v1/|body`)
	expect := func(selector, text string) {
		t.Helper()
		b.until(visible(selector) + ".length")
		if got := b.text(selector); !strings.Contains(got, text) || apiWords.MatchString(got) {
			t.Errorf("the page says %q, want %q", got, text)
		}
	}
	b.count("#message", 1)
	eval[bool](b, `(message.value = "word ".repeat(60000), message.dispatchEvent(new Event("input")))`)
	b.press("Send")
	expect("#problem", "Your question is longer than the limit")
	b.write("#message", "")
	b.drag("a.csv", sales)()
	b.see("#attachments", "B")
	b.drag("b.csv", sales)()
	expect("#problem", "A conversation holds at most")
	b.press("Rename a.csv")
	b.enter(".prompt input", "   ")
	expect(".prompt .problem", "A title needs")
	b.press("Cancel")
	s.Exec("", "pass")
	b.run("pass")
	expect("#problem", "wait a moment")
}

// startsOnTheRight is a function that tells whether an element's first character is drawn to the right of its last.
const startsOnTheRight = `(e) => {
	const text = document.createTreeWalker(e, NodeFilter.SHOW_TEXT).nextNode(), range = document.createRange();
	const at = (i) => (range.setStart(text, i), range.setEnd(text, i + 1), range.getBoundingClientRect().x);
	return at(0) > at(text.length - 1);
}`

func TestRightToLeftTextIsLaidOutThatWay(t *testing.T) {
	const question = "מה זה Python?"
	s, _ := servertest.StartWithModel(t, saying("", "זוהי שפת תכנות!\n\n- אחת\n- שתיים"))
	b := open(t, s.URL)
	b.drag("מכירות.csv", sales)()
	b.see("#attachments", "B")
	b.write("#message", question)
	b.until(`message.matches(":dir(rtl)")`)
	b.press("Send")
	b.settled(1)
	b.see("#conversations", question)
	for _, selector := range []string{".question", "#title", "#conversations a", ".asked .name"} {
		b.until(visible(selector) + ".some(" + startsOnTheRight + ")")
	}
	b.write("#message", "ועוד שאלה?")
	b.look("right-to-left")
	b.press("Files")
	b.until(visible("#file-list .name") + ".some(" + startsOnTheRight + ")")
	b.press("Close")
	b.press("Python")
	b.until(`message.matches(":dir(ltr)")`)
}

func TestAWideFormulaScrollsByItself(t *testing.T) {
	s, _ := servertest.StartWithModel(t, saying("", "A sum."))
	b := open(t, s.URL)
	b.ask("Add.")
	b.settled(1)
	eval[string](b, `document.querySelector(".answer").innerHTML = '<math display="block"><mrow>' + "<mi>x</mi><mo>+</mo>".repeat(99) + "<mi>y</mi></mrow></math>"`)
	b.look("formula")
	b.until(`((e) => (e.querySelector("mi").getBoundingClientRect().x >= e.getBoundingClientRect().x) && (e.scrollLeft = 50, e.scrollLeft === 50))(document.querySelector("math"))`)
}

func TestControlsOnAPhoneAreLargeEnoughToTouch(t *testing.T) {
	s, _ := servertest.StartWithModel(t, saying("print(1)", "One."))
	b := open(t, s.URL)
	check := func(state string) {
		t.Helper()
		small := eval[string](b, visible("button, summary, select, input, a.chip, #conversations a")+
			`.filter((e) => Math.min(e.offsetWidth, e.offsetHeight) < 44).map((e) => e.ariaLabel ?? e.innerText).join(", ")`)
		if small != "" {
			t.Errorf("%s: under 44 pixels: %s", state, small)
		}
		b.lookAt("touch-"+state, 360, 740)
	}
	b.ask("Count.")
	b.settled(1)
	b.drag("sales.csv", sales)()
	b.see("#attachments", "B")
	b.do(chromedp.EmulateViewport(360, 740))
	check("answer")
	b.press("Code execution history")
	b.expandNewest()
	check("history")
	b.press("Close")
	b.press("Open the menu")
	check("menu")
}
