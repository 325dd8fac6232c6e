package main

// This file prints the progress of `sandchain ask` while the agents work.

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// chatProgress tells a person what the chain is doing. The draft answer is shown only on a terminal, as a count
// of words that is erased later: the critic may yet reject it, and the final answer goes to stdout.
type chatProgress struct {
	w        io.Writer
	terminal bool
	draft    strings.Builder
	// counting is set while the count is on the screen; midLine, while the code's output has not ended its line.
	counting, midLine bool
}

func newChatProgress(w io.Writer) *chatProgress {
	f, ok := w.(*os.File)
	return &chatProgress{w: w, terminal: ok && term.IsTerminal(int(f.Fd()))}
}

// eventData decodes what it can of an event: progress is not worth failing for.
func eventData[T any](e client.Event) (data T) {
	_ = json.Unmarshal(e.Data, &data)
	return data
}

func (p *chatProgress) observe(e client.Event) {
	switch e.Type {
	case event.PlanMade:
		plan := eventData[event.Plan](e)
		p.stepf("Plan %d: %d task(s)", plan.Number, len(plan.Tasks))
	case event.TaskStarted:
		task := eventData[event.Task](e)
		p.stepf("Task %d (%s): %.200s", task.Number, task.Specialist, task.Instruction)
	case event.TaskFinished:
		if f := eventData[event.Finding](e); f.Error != "" {
			p.stepf("Task %d (%s) failed: %s", f.Number, f.Specialist, f.Error)
		}
	case event.CodeStarted:
		start := eventData[event.Start](e)
		p.stepf("Running %s", start.ExecutionID)
		p.quote("  │ ", safeText(strings.TrimRight(start.Code, "\n")+"\n"))
	case event.CodeOutput:
		p.quote("  > ", safeOutput(eventData[event.Output](e).Text))
	case event.CodeCompleted:
		p.stepf("%s", describeStatus(eventData[event.Result](e)))
	case event.AnswerStarted:
		p.draft.Reset()
		p.stepf("Writing the answer")
	case event.AnswerDelta:
		if p.draft.WriteString(eventData[event.Delta](e).Text); p.terminal && !p.midLine {
			fmt.Fprintf(p.w, "\r\x1b[K  %d words so far", len(strings.Fields(p.draft.String())))
			p.counting = true
		}
	case event.CriticDecided:
		if v := eventData[event.Verdict](e); !v.Accepted {
			p.stepf("The critic objects: %s", v.Reason)
		}
	}
}

func (p *chatProgress) stepf(format string, args ...any) {
	p.finish()
	fmt.Fprintln(p.w, "• "+safeLine(fmt.Sprintf(format, args...)))
}

// quote prints text, which may end within a line, behind a margin.
func (p *chatProgress) quote(margin, text string) {
	for line := range strings.Lines(text) {
		if !p.midLine {
			p.finish()
			fmt.Fprint(p.w, margin)
		}
		fmt.Fprint(p.w, strings.ReplaceAll(line, "\r", "\r"+margin))
		p.midLine = !strings.HasSuffix(line, "\n")
	}
}

// finish leaves the cursor at the start of an empty line.
func (p *chatProgress) finish() {
	if p.counting {
		fmt.Fprint(p.w, "\r\x1b[K")
	} else if p.midLine {
		fmt.Fprintln(p.w)
	}
	p.counting, p.midLine = false, false
}

func describeStatus(r event.Result) string {
	text := fmt.Sprintf("%s ended with status %s after %d ms", r.ExecutionID, r.Status, r.DurationMS)
	if r.Limit != "" {
		text += ", at the " + r.Limit + " limit"
	}
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	return text
}
