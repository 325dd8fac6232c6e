package page

import (
	"net/http"
	"os"
	"testing"

	"sandchain/test/servertest"
)

func TestTheStateIsShownAndLookingDoesNotResume(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.count("#message", 1)
	b.count("#state, #branch", 0)
	b.drag("sales.csv", sales)()
	b.see("#state", "Stopped")
	b.run("x = 42")
	b.settled(1)
	b.see("#state", "Running")
	id := b.conversation()

	s.Pause(id)
	b.see("#state", "Paused") // The page finds out by itself.
	b.reload()
	b.settled(1)
	b.see("#state", "Paused")
	b.count("#state-reason", 0)
	b.look("paused")
	if state := s.State(id).State; state != "paused" {
		t.Errorf("after a reload it is %s", state)
	}
	b.run("x")
	b.see(".output", "42")
	b.see("#state", "Running")
	b.settled(2)

	s.Workspace(http.StatusOK, http.MethodPost, id+"/pause", `{"memory": false}`)
	eval[bool](b, `dispatchEvent(new Event("focus"))`)
	b.see("#state", "Stopped")
	b.see("#state-reason", "its variables are gone: it was stopped on request.")
	b.look("stopped")
	b.run("x")
	b.see(".made .notice", "The variables of earlier runs were gone")
	b.count("#state-reason", 0)
}

func TestAConversationIsPausedByARestart(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	s.Exec("c", "x = 42")
	s.Stop(os.Interrupt)
	b := open(t, servertest.StartIn(t, s.DataDir).URL+"/#c=c")
	b.see("#state", "Paused")
	b.run("x")
	b.see(".output", "42")
	b.settled(2)
	b.count("#state-reason, .made .notice", 0)
}
