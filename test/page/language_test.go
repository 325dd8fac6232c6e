package page

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"sandchain/test/servertest"
)

func TestCodeRunsInTheChosenLanguage(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.write("#message", "echo $((6 * 7))") // This waits until the page is ready.
	b.choose("#language", "bash")
	b.reload()
	b.see("#mode-code", "Bash")
	b.press("Run")
	b.see(".output", "42")
	b.see(".execution summary", "Bash")

	// An edit runs in its own card's language, whichever is chosen below.
	b.choose("#language", "python")
	b.press("Edit and run")
	b.write("textarea.code", "echo $((7 * 8))")
	b.pressEnter(kb.ModifierCtrl)
	b.see(".output", "56")
}
