package chain

// This file streams a draft answer to the user as it is written.

import (
	"strings"

	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// DraftStream keeps the promise made to clients: the text of the answer.delta events since the last answer.started is the draft.
type DraftStream struct {
	step    *function.Step
	subject string
	started bool
	sent    strings.Builder
}

// NewDraftStream returns the stream of a plan's draft. It sends nothing until it has text.
func NewDraftStream(step *function.Step, plan int) *DraftStream {
	return &DraftStream{step: step, subject: PlanSubject(plan)}
}

// Attach has a model call stream its text as the draft.
func (d *DraftStream) Attach(req *llm.Request) { req.OnText, req.OnRestart = d.write, d.Restart }

// Restart tells clients to clear the draft.
func (d *DraftStream) Restart() {
	d.sent.Reset()
	d.started = true
	d.step.Note(event.AnswerStarted, d.subject, struct{}{})
}

func (d *DraftStream) write(text string) {
	if !d.started {
		d.Restart()
	}
	d.sent.WriteString(text)
	d.step.Stream(text)
}

// Finish sends what it takes for the draft to be exactly text.
func (d *DraftStream) Finish(text string) {
	rest, continues := strings.CutPrefix(text, d.sent.String())
	if !continues {
		d.Restart()
	}
	d.write(rest)
}
