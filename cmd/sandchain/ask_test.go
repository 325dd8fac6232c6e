package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

func TestAskPrintsOnlyTheAnswerOnStdout(t *testing.T) {
	first := event.Result{ExecutionID: "e1", Status: event.StatusOK, Files: []event.File{scriptedFile("a.png", "old")}}
	second := event.Result{Files: []event.File{scriptedFile("a.png", "new")}}
	s := serveScript(t,
		streamedEvent{event.TaskStarted, event.Task{Number: 1, Specialist: "general", Instruction: "Add\nup"}},
		streamedEvent{event.CodeStarted, event.Start{ExecutionID: "e1", Code: "a\nb"}},
		streamedEvent{event.CodeOutput, event.Output{Text: "6"}},
		streamedEvent{event.CodeOutput, event.Output{Text: "10"}},
		streamedEvent{event.CodeCompleted, first},
		streamedEvent{event.AnswerStarted, struct{}{}},
		streamedEvent{event.AnswerDelta, event.Delta{Text: "a wrong draft"}},
		streamedEvent{event.CriticDecided, event.Verdict{Reason: "wrong"}},
		streamedEvent{event.ChatAnswered, event.Answer{
			Answer: "610\a", Executions: []event.Result{first, second}, Sources: []event.Source{{Number: 1, Title: "A book", Document: "book.md"}},
		}},
	)
	out := t.TempDir()
	stdout, stderr, err := runRemote(t.Context(), askCommand(), "", "-c", "sums", "-f", writeLocalFile(t, "a.csv", "rows"), "-o", out, "how", "much?")
	const progress = "• Task 1 (general): Add up\n• Running e1\n  │ a\n  │ b\n  > 610\n• e1 ended with status ok after 0 ms\n" +
		"• Writing the answer\n• The critic objects: wrong\nSaved "
	if err != nil || stdout != "610\\a\n\nSources:\n- [1] A book (book.md)\n" || !strings.HasPrefix(stderr, progress) {
		t.Errorf("got %v, %q and:\n%s", err, stdout, stderr)
	}
	s.wantRequest(t, "PUT /v1/workspaces/sums/files/a.csv rows")
	s.wantRequest(t, `{"message":"how much?","conversation":"sums"}`)
	if got, _ := os.ReadFile(filepath.Join(out, "a.png")); string(got) != "/v1/files/new" {
		t.Errorf("saved %q", got)
	}
}

func TestAskFailure(t *testing.T) {
	s := serveScript(t, streamedEvent{event.ChatFailed, event.Failure{Error: "no model is set"}})
	if stdout, _, err := runRemote(t.Context(), askCommand(), "from stdin", "-"); stdout != "" || fmt.Sprint(err) != "no answer: no model is set" {
		t.Errorf("got %q, %v", stdout, err)
	}
	s.wantRequest(t, `{"message":"from stdin"}`)
	if stdout, _, err := runRemote(t.Context(), askCommand(), "", "--json", "hi"); err == nil || !strings.Contains(stdout, `"error": "no model is set"`) {
		t.Errorf("--json: got %q, %v", stdout, err)
	}
	if _, _, err := runRemote(t.Context(), askCommand(), "", " "); fmt.Sprint(err) != "the question is empty" {
		t.Errorf("got %v", err)
	}
}

func TestANewDraftReplacesTheOld(t *testing.T) {
	var screen strings.Builder
	p := &chatProgress{w: &screen, terminal: true}
	for _, kind := range []string{event.AnswerDelta, event.AnswerStarted, event.AnswerDelta} {
		p.observe(client.Event{Type: kind, Data: []byte(`{"text": "two words "}`)})
	}
	if !strings.HasSuffix(screen.String(), " 2 words so far") {
		t.Errorf("got %q", &screen)
	}
}
