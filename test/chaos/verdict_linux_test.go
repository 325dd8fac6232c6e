package chaos

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"sandchain/internal/function"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func (c *chaos) check() {
	t, user := c.t, servertest.NewUser(c.t, c.url(function.Gateway), "")
	endings, executed := map[string]int{}, 0
	for _, j := range c.jobs {
		run := servertest.As[struct {
			Status, Type string
			Result       struct {
				event.Result
				Executions []event.Result
			}
		}](t, user.Get("/v1/runs/"+j.run))
		results, ending := run.Result.Executions, strings.TrimPrefix(run.Type, event.Prefix)
		if j.eventType == event.CodeRequested {
			results, ending = []event.Result{run.Result.Result}, string(run.Result.Status)
		}
		if run.Status != "done" {
			t.Errorf("%s is %s", j.name, run.Status)
		}
		checkCalls(t, j, results, c.counter.count(j.name))
		endings[ending]++
		executed += len(results)
	}
	t.Logf("seed %d: %d runs ended as %v, under %v", *seed, len(c.jobs), endings, c.faults)
	if endings["unknown"] == 0 && c.count(`SELECT count(*) FROM executions WHERE status = 'unknown'`) == 0 {
		t.Error("no kill fell on running code")
	}
	if good := endings["ok"] + endings["error"] + endings["chat.answered"]; good < len(c.jobs)/2 {
		t.Errorf("only %d runs got their result", good)
	}
	// The server makes runs of its own: for pauses and forks, to preview files, and as copies in a forked conversation.
	if n := c.count(`SELECT count(*) FROM runs WHERE request_source = '/test'`); n != len(c.jobs) {
		t.Errorf("%d runs were accepted, and there are %d", len(c.jobs), n)
	}
	if n := c.count(`SELECT count(*) FROM executions WHERE action = ''`); n != executed {
		t.Errorf("users were told of %d executions, and there are %d", executed, n)
	}
	c.checkControls(user)
	c.checkSandboxes(user)
	for what, query := range map[string]string{
		"runs without exactly one terminal event": `SELECT count(*) FROM runs r WHERE (SELECT count(*) FROM events WHERE run_id = r.id AND terminal = 1) <> 1`,
		"events after a terminal one":             `SELECT count(*) FROM events e JOIN runs r ON r.id = e.run_id WHERE terminal = 1 AND seq <> last_seq`,
	} {
		if n := c.count(query); n != 0 {
			t.Errorf("%d %s", n, what)
		}
	}
	ran := c.count(`SELECT count(*) FROM executions WHERE action IN ('', 'process')`)
	if report := verify(t, c.env...); !strings.Contains(report, fmt.Sprintf("executions: %d;", ran)) {
		t.Errorf("the database has %d executions: %s", ran, report)
	}
}

// checkCalls compares what a user was told with what the counter saw.
func checkCalls(t *testing.T, j *job, results []event.Result, calls int) {
	least, most := 0, 0
	for _, result := range results {
		switch result.Status {
		case event.StatusOK, event.StatusError:
			least, most = least+1, 1
		case event.StatusNotRun:
		default:
			most = 1
		}
		if result.Status == event.StatusCancelled && !j.cancel {
			t.Errorf("%s was cancelled unasked: %s", j.name, result.Reason)
		}
	}
	if calls < least || calls > most {
		t.Errorf("%s ran %d times, and its results are %+v", j.name, calls, results)
	}
}

// checkSandboxes sees that, with no workspace left, running servers hold no sandbox.
func (c *chaos) checkSandboxes(user *servertest.User) {
	user.Exec("w0", "1")
	if len(servertest.Mentioning(c.dir)) == 0 {
		c.t.Fatal("no sandbox can be told by the data folder")
	}
	for i := range workspaces {
		user.Do(http.MethodDelete, fmt.Sprint("/v1/workspaces/w", i), "")
	}
	servertest.Eventually(c.t, "no sandbox is left", func() bool { return len(servertest.Mentioning(c.dir)) == 0 })
	servertest.Eventually(c.t, "nothing on record is pending", func() bool { return c.count(`SELECT count(*) FROM executions WHERE status = 'pending'`) == 0 })
	for _, m := range c.members {
		if code := c.process(m).Stop(os.Interrupt); code != 0 {
			c.t.Errorf("%v exited with %d", m, code)
		}
	}
}
