package page

import (
	"testing"

	"sandchain/test/servertest"
)

func TestADraftAndItsAttachmentOutliveAReload(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.press("Python")
	b.write("#message", "print(open('sales.csv').readline())")
	b.reload()
	b.holds("#message.source", "print(open('sales.csv').readline())")
	b.drag("sales.csv", sales)()
	b.see("#attachments", "B")
	b.reload()
	b.see("#attachments", "sales.csv")

	b.press("New conversation")
	b.holds("#message", "")
	b.count("#attachments li", 0)
	b.write("#message", "another draft")
	eval[bool](b, "(history.back(), true)")
	b.see("#attachments", "sales.csv")
	b.press("Run")
	b.see(".output", "region,month")
	b.reload()
	b.see(".asked", "sales.csv")
	b.holds("#message", "")
	b.count("#attachments li", 0)
	b.press("New conversation")
	b.holds("#message", "another draft")
}

func TestEditedCodeOutlivesEscapeAndAReload(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.run("1 + 1")
	b.settled(1)
	b.press("Edit and run")
	b.write("textarea.code", "2 + 2")
	b.pressEscape()
	// These push the edited card out of the turns that are shown at first.
	for range 16 {
		s.Exec(b.conversation(), "pass")
	}
	b.reload()
	b.holds("textarea.code", "2 + 2")
	b.press("Cancel")
	b.reload()
	b.settled(15)
	b.press("Show earlier")
	b.settled(17)
	b.focusIsOn(".turn")
	b.count("textarea.code", 0)

	b.press("Code execution history")
	b.press("Older")
	b.count("#executions > li", 7)
	b.expandNewest()
	b.press("Edit and run")
	b.write(".detail textarea", "3 + 3")
	b.pressEscape()
	b.holds(".detail textarea", "3 + 3")
	b.reload()
	b.holds(".detail textarea", "3 + 3")
	b.press("Close")
	b.press("Code execution history")
	b.press("Older")
	b.holds(".detail textarea", "3 + 3")
}

func TestQueuedCodeOutlivesAReload(t *testing.T) {
	s := servertest.Start(t, "SANDBOX_EXEC_TIMEOUT=10m")
	b := open(t, s.URL)
	b.run("import time\nprint('busy')\ntime.sleep(600)")
	b.see(".output", "busy")
	for i, code := range []string{"'second'", "'third'"} {
		b.press("Edit and run")
		b.write("textarea.code", code)
		b.press("Run")
		b.count(".execution", i+2)
	}
	b.reload()
	b.count(".execution", 3)
	b.see(".turn:last-child .code", "third")
	if states := b.text(".turn .badge"); states != "Running|Queued|Queued" {
		t.Errorf("the code shows as %s", states)
	}
	b.look("queued")
	b.press("Edit and run")
	b.press("Run")
	b.count(".execution", 4)
	b.press("Edit and run")
	b.press("Run")
	b.see("#problem", "under way")
	b.press("Stop")
	b.settled(4)
}
