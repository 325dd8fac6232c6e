package page

import (
	"net/http"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAnEditFromTheHistoryRunsWhereItsExecutionRan(t *testing.T) {
	s := servertest.Start(t)
	for _, id := range []string{"open", "other", "deleted"} {
		createConversation(t, s, id)
	}
	s.Exec("open", "x = 'wrong'")
	b := open(t, s.URL)
	for _, c := range []struct{ workspace, want string }{
		{"other", "right"}, {"unlisted", "right"}, {"deleted", "unset"}, {"", "unset"},
	} {
		s.Exec(c.workspace, "x = 'right'")
		if c.workspace == "deleted" {
			s.Do(http.MethodDelete, "/v1/conversations/deleted", "")
		}
		eval[string](b, `location.hash = "c=open"`)
		b.see("#title", "open")
		b.settled(1)
		b.press("Code execution history")
		b.expandNewest()
		b.press("Edit and run")
		b.write(".detail textarea", "globals().get('x', 'unset')")
		b.look("history-edit-" + c.workspace)
		b.press("Run")
		b.see("#thread .output", c.want)
		if id := b.conversation(); id == "open" || (id == c.workspace) != (c.want == "right") {
			t.Errorf("an edit of code from %q ran in %q", c.workspace, id)
		}
	}
}

func TestTheHistoryFollowsChanges(t *testing.T) {
	s := servertest.Start(t, "SANDBOX_EXEC_TIMEOUT=10m")
	run := s.Begin(event.CodeRequested, event.CodeRequest{Code: "import time\nprint('begun')\ntime.sleep(600)"})
	b := open(t, s.URL)
	b.press("Code execution history")
	b.see("#executions .badge", "Running")
	b.expandNewest()
	b.see(".detail .output", "begun")
	b.press("Edit and run")
	s.Do(http.MethodPost, "/v1/runs/"+run+"/cancel", "")
	b.see("#executions > li > span .badge", "Stopped")
	b.see(".detail .badge", "Stopped")
	b.see("#executions .chip", ".result.json")
	for range 10 {
		s.Exec("w", "pass")
	}
	b.count("#executions > li", 11) // The open row stays, though it is now on the second page.
	b.focusIsOn(".detail textarea")
	b.press("Older")
	b.count("#executions > li", 1)
	b.focusIsOn("#newer")
}

func TestTheHistoryShowsInputsAndActivityAndReplays(t *testing.T) {
	s := servertest.Start(t)
	u := s.Tenant("research")
	u.Put("w", "sales.csv", "b\na\n")
	u.Exec("w", "import subprocess, time\nsubprocess.run(['sort', 'sales.csv', '-o', '<b>.txt'])\ntime.time()")
	u.Put("w", "sales.csv", "overwritten")
	b := open(t, s.URL+"/#key="+u.Key)
	b.press("Code execution history")
	b.expandNewest()
	b.see(".evidence", "sort sales.csv -o <b>.txt")
	if got := b.download("Download sales.csv", "sales.csv"); got != "b\na\n" {
		t.Errorf("the input is %q", got)
	}
	b.press("Replay")
	b.see(".replay", "stdout, recorded")
	b.look("history-replay")
	if got := b.download("Export", "record.zip"); got[:2] != "PK" {
		t.Errorf("the export begins %.20q", got)
	}
}

func TestAProcessIsInTheHistoryAndNotInItsConversation(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	s.Exec("c", "6 * 7")
	process := s.Spawn("c", `read name; echo "<b>$name"`)
	s.Pause("c")
	b := open(t, s.URL+"/#c=c")
	b.see(".output", "42")
	b.count(".turn", 1)
	b.press("Code execution history")
	b.count("#executions > li", 2)
	b.see(".opener", "Process")
	b.see(".opener code", "bash -c 'read name;")
	b.expandNewest()
	b.see(".detail", "Its output is shown once it has ended.")
	b.look("history-process")
	if state := s.State("c").State; state != "paused" {
		t.Errorf("the history left it %s", state)
	}
	s.Workspace(http.StatusNoContent, http.MethodPost, "c/processes/"+process.ID+"/input", "Ada\n")
	b.see(".detail .output", "<b>Ada")
	b.see(".detail .badge", "Succeeded")
	b.see(".evidence", "Inputs")
	b.count(".replay, #history .problem", 0)
}
