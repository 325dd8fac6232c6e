package page

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"sandchain/test/servertest"
)

func TestABranchHasTheEarlierTurnsAndGoesItsOwnWay(t *testing.T) {
	const question = "Chart <b>the sales</b>."
	s, _ := servertest.StartWithModel(t, saying(chart, "West leads."))
	u := s.Tenant("research")
	b := open(t, s.URL+"/#key="+u.Key)
	b.drag("sales.csv", sales)()
	b.see("#attachments", "B")
	b.ask(question)
	b.settled(1)
	b.run("x = ['original']")
	b.settled(2)
	original := b.conversation()

	b.press("Branch this conversation")
	b.see("#title", "Branch 1: "+question)
	b.see(`#conversations [aria-current="page"]`, "Branch 1: "+question)
	b.settled(2)
	b.see(".answer", "West leads.")
	b.see(".code", "x = ['original']")
	b.seePicture(".plot")
	b.see("#state", "Paused")
	b.count("#state-reason", 0)
	b.focusIsOn("#message")
	b.look("branch")
	b.press("Files")
	b.see("#file-list", "sales.csv")
	b.press("Close")
	b.run("x.append('branch')\nprint(*x, len(totals))")
	b.see(".output", "original branch 3")
	b.settled(3)

	b.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	b.settled(2)
	b.run("print(len(x), 'item')")
	b.see(".output", "1 item")
	b.settled(3)

	// A branch of the branch has the code of both, but not what the original ran later.
	b.do(chromedp.Evaluate[chromedp.Void]("history.forward()"))
	b.see(".output", "original branch 3")
	b.do(chromedp.EmulateViewport(360, 740))
	b.press("Branch this conversation")
	b.see("#title", "Branch 2: "+question)
	b.settled(3)
	b.see(".output", "original branch 3")

	u.Do(http.MethodDelete, "/v1/conversations/"+original, "")
	b.reload()
	b.settled(2)
	b.see(".answer", "West leads.")
	b.seePicture(".plot")
}

func TestABranchSaysWhenOnlyFilesWereCopied(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	s.Exec("c", "x = open('a.txt', 'w').write('kept')")
	s.Workspace(http.StatusOK, http.MethodPost, "c/pause", `{"memory": false}`)
	b := open(t, s.URL+"/#c=c")
	b.press("Branch this conversation")
	b.see("#title", "Branch 1: c")
	b.see("#state-reason", "Only the files were copied to this branch")
	b.settled(1)
	b.look("branch-files-only")
	b.run("print(open('a.txt').read(), 'x' in globals())")
	b.see(".output", "kept False")
	b.count("#state-reason", 0)
}

func TestABranchThatCannotBeMadeSaysWhy(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_MAX_FORKS=1", "SANDBOX_EXEC_TIMEOUT=10m")
	b := open(t, s.URL)
	b.run("import time\ntime.sleep(600)")
	b.see(".turn .badge", "Running")
	b.press("Branch this conversation")
	b.see("#problem", "A run is under way")
	b.press("Stop")
	b.settled(1)
	s.Fork(b.conversation(), "first")
	b.press("Branch this conversation")
	b.see("#problem", "You have reached the limit of 1 for branches")
	b.focusIsOn("#branch:not([aria-disabled])")
	b.look("branch-refused")
}

func TestABranchOpensEvenIfItsTitleIsNotSaved(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	s.Put("c", "a.txt", "a")
	b := open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			w.WriteHeader(http.StatusBadGateway)
		}
		return r.Method == http.MethodPatch
	})+"/#c=c")
	b.press("Branch this conversation")
	b.see("#problem", "error 502")
	b.count("#conversations li", 2)
	if b.conversation() == "c" {
		t.Error("the original is still open")
	}
}
