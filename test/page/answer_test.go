package page

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func TestADraftStaysWhenItsRunIsStoppedOrFails(t *testing.T) {
	const prose = "The first half of the answer arrives, and then the second half never does."
	refusal := llmtest.Error(http.StatusUnauthorized, "no credit")
	// Only the findings of several specialists go to the synthesizer.
	two := llmtest.Chain{Specialists: []string{"general", "finance"}, Code: "print(1)", Objection: "Too short."}.Model()
	for name, c := range map[string]struct {
		model llmtest.Model
		stop  bool
	}{
		"stopped":           {two.With("synthesizer", llmtest.Script(llmtest.Reply{Text: prose, Break: llmtest.Stall})), true},
		"stopped-in-review": {saying("print(1)", prose).With("critic", llmtest.Script(llmtest.Reply{Delay: time.Hour})), true},
		"redraft-fails":     {two.With("synthesizer", llmtest.Script(llmtest.Reply{Text: prose}, refusal)), false},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := servertest.StartWithModel(t, c.model)
			b := open(t, s.URL)
			b.ask("Explain.")
			if c.stop {
				b.see(".answer", "The first half")
				b.press("Stop")
			}
			for range 2 {
				b.settled(1)
				b.see(".answer", "The first half")
				b.see(".ending", "a draft that the critic has not accepted")
				b.look("draft-" + name)
				b.reload()
			}
		})
	}
}

func TestAnAnswerThatTheCriticRejectedHasNoTick(t *testing.T) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "print(1)", Objection: "The figure has no source."}.Model())
	b := open(t, s.URL)
	b.ask("How many?")
	b.settled(1)
	b.count(".steps > summary .check", 0)
	b.see(".steps > summary", "rejected by the critic 3 times")
	b.see(".ending", "The figure has no source.")
	b.look("rejected")
}

func TestAnAnswerWhoseCriticFailsIsMarkedAsNotReviewed(t *testing.T) {
	s, _ := servertest.StartWithModel(t, saying("print(1)", "It is one.").With("critic", llmtest.Script(llmtest.Error(http.StatusUnauthorized, "no credit"))))
	b := open(t, s.URL)
	b.ask("How many?")
	b.settled(1)
	b.see(".answer", "It is one.")
	b.see(".ending .review", "Not reviewed")
	b.count(".steps > summary .check", 0)
}

func TestASilentModelIsReported(t *testing.T) {
	answer, model := make(chan struct{}), llmtest.Chain{}.Model()
	s, _ := servertest.StartWithModel(t, model.With("planner", func(r llmtest.Request) llmtest.Reply {
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		return model(r)
	}))
	b := open(t, s.URL)
	b.ask("Are you there?")
	b.see(".waiting", "The model has sent nothing for")
	b.look("silent")
	close(answer)
	b.settled(1)
	b.count(".waiting", 0)
}

func TestADoubleClickStartsOneRun(t *testing.T) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Delay: time.Hour}.Model())
	var starts, cancels atomic.Int64
	b := open(t, intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v1/events" {
			starts.Add(1)
		} else if strings.HasSuffix(r.URL.Path, "/cancel") {
			cancels.Add(1)
		}
		return false
	}))
	// A reload gives any request that a second click made the time to arrive.
	expect := func(runs, stops int64) {
		t.Helper()
		b.reload()
		b.count("#stop", 1)
		if starts.Load() != runs || cancels.Load() != stops {
			t.Fatalf("%d runs were started and %d stopped, want %d and %d", starts.Load(), cancels.Load(), runs, stops)
		}
	}
	b.write("#message", "Once, please.")
	b.doubleClick("#send", func() { b.count("#stop", 1) })
	expect(1, 0)
	b.press("Stop")
	b.settled(1)
	b.doubleClick(".ending .notice button", func() { b.count(".turn", 2) })
	expect(2, 1)
	b.press("Ask again")
	b.see("#problem", "under way")
	expect(2, 1)
}
