//go:build e2e

package e2e

import (
	"fmt"
	"slices"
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

func TestLoadScalesTheInterpreterUpAndBack(t *testing.T) {
	c := connect(t)
	c.waitUntilIdle()
	runs := make([]string, 16)
	for i := range runs {
		runs[i] = c.Begin(event.CodeRequested, event.CodeRequest{Code: fmt.Sprintf("import time; time.sleep(15); %d", i)})
	}
	c.until("the interpreter has three replicas", func(s status.Status) bool {
		return slices.ContainsFunc(s.Services, func(role status.Service) bool { return role.Name == function.Interpreter && role.Replicas >= 3 })
	})
	for i, run := range runs {
		endings := 0
		done := c.Follow(run, func(e client.Event) {
			if e.Type == event.CodeCompleted {
				endings++
			}
		})
		if servertest.As[event.Result](t, []byte(done.Result)).Stdout != fmt.Sprintln(i) || endings != 1 || c.executionsOf(run) != 1 {
			t.Errorf("event %d ran %d times and ended %d times: %s", i, c.executionsOf(run), endings, done.Result)
		}
	}
	c.waitUntilIdle()
	c.until("no claim is left", func(s status.Status) bool { return len(s.Claims) == 0 })
}
