//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"sandchain/internal/app/status"
	"sandchain/internal/function"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAQuestionWakesTheRolesFromZero(t *testing.T) {
	c := connect(t)
	c.waitUntilIdle()
	began := time.Now()
	done := c.Follow(c.Begin(event.ChatRequested, event.ChatRequest{Message: question, Conversation: c.workspace()}), nil)
	t.Log("answered in", time.Since(began).Round(time.Second))
	if answer := servertest.As[event.Answer](t, []byte(done.Result)); !strings.Contains(answer.Answer, "610") || len(answer.Executions) == 0 {
		t.Fatalf("%s", done.Result)
	}
	c.waitUntilIdle()
}

func TestABurstFromZeroScalesUpAndBack(t *testing.T) {
	const executions, maxRequestsEach = 60, 10
	c := connect(t)
	c.waitUntilIdle()
	least, requestsBefore, began := c.status().Pool.Size, apiRequests(t), time.Now()
	runs := make([]string, executions)
	for i := range runs {
		runs[i] = c.Begin(event.CodeRequested, event.CodeRequest{Code: fmt.Sprintf("import time; time.sleep(3); %d", i)})
	}
	var pool, replicas, claims int
	open := runs
	c.until("all are answered", func(s status.Status) bool {
		pool, claims = max(pool, s.Pool.Size), max(claims, len(s.Claims))
		for _, role := range s.Services {
			if role.Name == function.Interpreter {
				replicas = max(replicas, role.Replicas)
			}
		}
		for len(open) > 0 && servertest.As[client.Run](t, c.Get("/v1/runs/"+open[0])).Status == "done" {
			open = open[1:]
		}
		return len(open) == 0
	})
	t.Logf("in %s, with at most %d interpreters, %d claims and a pool of %d", time.Since(began).Round(time.Second), replicas, claims, pool)
	if pool <= least || replicas < 3 {
		t.Errorf("the pool went from %d to %d, and the interpreter from 0 to %d", least, pool, replicas)
	}
	for i, run := range runs {
		c.checkRanOnce(run, fmt.Sprintln(i))
	}
	c.until("no claim is left", func(s status.Status) bool { return len(s.Claims) == 0 })
	c.waitUntilIdle()

	if auditLog == "" {
		t.Log("requests to the API server were not counted: that needs the test cluster's audit log")
		return
	}
	requests, total := apiRequests(t), 0
	for kind := range requests {
		requests[kind] -= requestsBefore[kind]
		total += requests[kind]
	}
	t.Logf("%.1f requests to the API server for each execution: %v", float64(total)/executions, requests)
	if total < executions || total >= executions*maxRequestsEach {
		t.Errorf("%d executions made %d requests to the API server", executions, total)
	}
}

// checkRanOnce fails the test unless a run of code ends once, with one execution that printed stdout.
func (c *cluster) checkRanOnce(run, stdout string) {
	c.t.Helper()
	endings := 0
	done := c.Follow(run, func(e client.Event) {
		if e.Type == event.CodeCompleted {
			endings++
		}
	})
	if result := servertest.As[event.Result](c.t, []byte(done.Result)); result.Status != event.StatusOK || result.Stdout != stdout || endings != 1 || c.executionsOf(run) != 1 {
		c.t.Errorf("the run that should print %q ran %d times and ended %d times: %s", stdout, c.executionsOf(run), endings, done.Result)
	}
}

// auditLog is the file in which the test cluster's API server logs the requests of Sandchain's own accounts.
var auditLog = os.Getenv("E2E_AUDIT_LOG")

// apiRequests counts those requests so far, by verb and resource.
func apiRequests(t *testing.T) map[string]int {
	counts := map[string]int{}
	if auditLog == "" {
		return counts
	}
	text, err := os.ReadFile(auditLog)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		request := servertest.As[struct {
			Verb      string
			ObjectRef struct{ Resource string }
		}](t, line)
		counts[request.Verb+" "+request.ObjectRef.Resource]++
	}
	return counts
}
