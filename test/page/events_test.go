package page

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

// These tests write a question's events themselves, to see the page between any two of them, and with the events that
// earlier releases stored.

// scriptedEvents opens the page on a real server, but each question's events are those given to emit.
func scriptedEvents(t *testing.T) (b *tab, emit func(kind, data string)) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Delay: time.Hour}.Model())
	events, sent := make(chan string, 64), 0
	b = open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, "/events") {
			return false
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			_ = http.NewResponseController(w).Flush()
			select {
			case e := <-events:
				_, _ = fmt.Fprint(w, e)
				if strings.Contains(e, "event: chat.answered") {
					return true
				}
			case <-r.Context().Done():
				return true
			}
		}
	}))
	return b, func(kind, data string) {
		sent++
		events <- fmt.Sprintf("id: %d\nevent: %s\ndata: %s\n\n", sent, kind, data)
	}
}

const (
	firstTask = `{"plan": 1, "task": 1, "specialist": "general", "instruction": "Look."}`
	usage     = `"usage": {"calls": 1, "total_tokens": 9}`
)

func TestOnlyACheckedAnswerHasATick(t *testing.T) {
	b, emit := scriptedEvents(t)
	for i, c := range []struct {
		verdict, label  string
		ticks, warnings int
	}{
		{`{"accepted": true, "reason": ""}`, "accepted by the critic", 1, 0},
		{`{"accepted": true, "reason": "", "checked": true}`, "accepted by the critic", 1, 0},
		{`{"accepted": true, "reason": "", "checked": false}`, "nothing to check", 0, 0},
		{`{"accepted": true, "reason": "Not reviewed: no model.", "checked": false}`, "not reviewed", 0, 1},
		{`{"accepted": true, "reason": "Not reviewed: no verdict."}`, "not reviewed", 0, 1},
	} {
		if i > 0 {
			b.press("New conversation")
			b.count(".turn", 0)
		}
		b.ask("Hello.")
		emit("task.started", firstTask)
		emit("critic.decided", c.verdict)
		emit("chat.answered", `{"answer": "Hi.", `+usage+`}`)
		b.settled(1)
		b.press(c.label)
		b.see(".steps li", "General specialist")
		b.count(".steps > summary .check", c.ticks)
		b.count(".steps .shield", c.ticks)
		b.count(".ending .review", c.warnings)
	}
}

func TestALoneSpecialistWritesBetweenItsExecutions(t *testing.T) {
	b, emit := scriptedEvents(t)
	execute := func(id, status string) {
		emit("code.started", js(`{"execution_id": %s, "code": %s}`, id, "run_"+id))
		b.see(".steps > summary", "Running code")
		emit("code.completed", js(`{"execution_id": %s, "status": %s, "stdout": %s, "stderr": "", "duration_ms": 1, "files": []}`, id, status, "output "+id))
		b.see(".steps > summary", "Working")
	}
	b.ask("Analyse this, and give me the script.")
	emit("task.started", firstTask)
	emit("answer.started", `{}`)
	b.see(".steps > summary", "Working")
	emit("answer.delta", `{"text": "Let me look."}`)
	b.see(".steps > summary", "Writing the answer")
	emit("tool.called", `{"calls": [{"name": "code_interpreter", "arguments": "{}"}]}`)
	b.see(".steps > summary", "Working")
	execute("a", "error")
	execute("b", "timeout")
	execute("c", "unknown")
	b.count(".output", 3)
	execute("d", "ok")
	execute("e", "error")
	const prose = "It is 4.\n\n**Code**\n\n```python\nmy_script()\n```"
	emit("chat.answered", js(`{"answer": %s, "prose": %s, `+usage+`}`, prose+"\n\n**Code**\n\n```python\nrun_d\n```", prose))
	b.settled(1)
	b.see(".answer", "my_script()")
	if answer := b.text(".answer"); strings.Contains(answer, "run_d") || strings.Contains(answer, "Let me look") {
		t.Errorf("the answer is %q", answer)
	}
	b.count(".execution", 5)
	if shown := b.text(".output"); shown != "output c|output d|output e" || strings.Contains(b.text(".work"), "shorter pieces") {
		t.Errorf("the cards show %q", b.text(".work"))
	}
	b.look("folded")
	b.press("Timed out")
	b.see(".code", "run_b")
	b.see(".output", "output b")
	b.see(".made", "shorter pieces")
}

func TestOwnToolsAndDependentTasksAreListed(t *testing.T) {
	b, emit := scriptedEvents(t)
	b.ask("Look up the ticket.")
	emit("plan.made", `{"plan": 1, "tasks": [{"task": 1}, {"task": 2, "needs": [1]}]}`)
	b.see(".steps li", "2 tasks; task 2 waits for 1")
	for _, c := range []struct{ name, arguments, outcome, want string }{
		{"get_ticket", `{"id": "<b>7</b>"}`, `{"text": "<i>Open</i> **now**"}`, `Called get_ticket {"id": "<b>7</b>"}`},
		{"ticket_search", `{"query": {"open": true}}`, `{}`, `Called ticket_search {"query": {"open": true}}`},
		{"close_ticket", `null`, `{"error": "the server is down"}`, "A tool failed The server is down."},
	} {
		emit("tool.called", js(`{"calls": [{"name": %s, "arguments": %s}]}`, c.name, c.arguments))
		emit("tool.answered", c.outcome)
		b.see(".steps li", c.want)
	}
	if steps := b.text(".steps"); strings.Count(steps, "A tool answered") != 2 || strings.Contains(steps, "passage") {
		t.Errorf("the steps are %q", steps)
	}
	b.press("Its reply")
	b.see(".tool-reply", "<i>Open</i> **now**")
	emit("tool.called", `{"calls": [{"name": "legal_search", "arguments": "{\"query\": \"fee\"}"}]}`)
	emit("tool.answered", `{}`)
	b.see(".steps li", "Found 0 passages")
	b.look("own-tools")
}
