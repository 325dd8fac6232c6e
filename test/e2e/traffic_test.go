//go:build e2e

package e2e

// This file keeps a deployment under load while a test disturbs it, and then checks that no accepted run was lost.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// traffic is a client that starts a run each second: most are code in one workspace, some are code in a new sandbox,
// and a few are questions. It sends each event again, with the same id, until it is accepted.
type traffic struct {
	*cluster
	workspace string
	stop      func()

	// These may be read once stop has returned.
	code            map[string]string // what each run should print
	questions       []string
	lines           string // what the workspace's file should hold
	refused, failed int    // replies of 503, and requests with no reply
	// The first and the last 503.
	refusedFrom, refusedUntil time.Time
}

func (c *cluster) startTraffic() *traffic {
	t := &traffic{cluster: c, workspace: c.workspace(), code: map[string]string{}}
	conversation := c.workspace()
	stopping := make(chan struct{})
	var sender sync.WaitGroup
	t.stop = sync.OnceFunc(func() { close(stopping); sender.Wait() })
	c.t.Cleanup(t.stop)
	sender.Go(func() {
		for i := 1; ; i++ {
			switch {
			case i%20 == 0:
				t.questions = append(t.questions, t.send(event.ChatRequested, event.ChatRequest{Message: question, Conversation: conversation}))
			case i%5 == 0:
				t.code[t.send(event.CodeRequested, event.CodeRequest{Code: fmt.Sprint(i)})] = fmt.Sprintln(i)
			default:
				code := fmt.Sprintf("with open('lines', 'a') as f: print(%d, file=f)\n%[1]d", i)
				t.code[t.send(event.CodeRequested, event.CodeRequest{Workspace: t.workspace, Code: code})] = fmt.Sprintln(i)
				t.lines += fmt.Sprintln(i)
			}
			select {
			case <-stopping:
				return
			case <-time.After(time.Second):
			}
		}
	})
	return t
}

// send returns the id of the event's run.
func (t *traffic) send(eventType string, data any) string {
	body, _ := json.Marshal(data)
	headers := servertest.EventHeaders(eventType)
	for began := time.Now(); time.Since(began) < 10*time.Minute && t.t.Context().Err() == nil; time.Sleep(time.Second) {
		// A new connection each time, so that every gateway gets some.
		reply, err := t.Open(http.MethodPost, "/v1/events", strings.NewReader(string(body)), append(headers, "Connection: close")...)
		if err != nil {
			t.failed++
			t.t.Log(err)
			continue
		}
		_ = reply.Body.Close()
		if reply.StatusCode/100 == 2 {
			return path.Base(reply.Header.Get("Location"))
		}
		if reply.StatusCode != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
			t.t.Errorf("an event got HTTP %d, with Retry-After: %q", reply.StatusCode, reply.Header.Get("Retry-After"))
		}
		t.refused++
		t.refusedFrom, t.refusedUntil = cmp.Or(t.refusedFrom, time.Now()), time.Now()
	}
	t.t.Error("an event was never accepted")
	return ""
}

// check stops the traffic, and fails the test unless every accepted run gave its result, once and in order.
func (t *traffic) check() {
	t.t.Helper()
	t.stop()
	t.t.Logf("%d runs were accepted; %d requests got 503, over %s; %d got no reply",
		len(t.code)+len(t.questions), t.refused, t.refusedUntil.Sub(t.refusedFrom).Round(time.Second), t.failed)
	for run, stdout := range t.code {
		t.checkRanOnce(run, stdout)
	}
	for _, run := range t.questions {
		if done := t.Follow(run, nil); done.Type != event.ChatAnswered || !strings.Contains(string(done.Result), "610") {
			t.t.Errorf("a question ended in %s: %s", done.Type, done.Result)
		}
	}
	if got := t.Get("/v1/workspaces/" + t.workspace + "/files/lines"); got != t.lines {
		t.t.Errorf("the workspace's code wrote %q, not %q", got, t.lines)
	}
	t.t.Log(t.kubectl("exec", "deployment/gateway", "--", "/usr/bin/sandchain", "audit", "verify"))
}
