// Package specialist works on one task of a plan, with the tools that the table gives it.
//
// A task is a loop that is cut into steps. Each step rebuilds the task from the log, settles the calls that are
// open, and then asks the model once. A round's calls are settled in order, one at a time, so a task never has two
// steps at once.
package specialist

import (
	"context"
	"errors"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// New returns the specialist. Unless the run itself ends, every task ends in one task.finished.
func New(cfg chain.Config) function.Handler {
	return func(ctx context.Context, step *function.Step) error {
		w, err := resume(ctx, cfg, step)
		if err != nil {
			return err
		}
		if step.Event.Type == event.CodeCompleted {
			w.answer(chain.Outcome{Completed: step.Event.ID})
		}
		if step.Event.Type == event.TaskStarted {
			w.consult(ctx)
		}
		if waiting := w.settle(ctx); waiting {
			return nil
		}
		if w.unnumbered {
			step.Emit(function.TaskContinued, w.task.Subject(), progress{Task: w.task.Task})
			return nil
		}
		req, err := w.request(ctx)
		if err != nil {
			return err
		}
		reply, err := cfg.Ask(ctx, step, req)
		switch {
		case err == nil:
			w.act(ctx, reply)
		case ctx.Err() != nil || errors.Is(err, chain.ErrBudget):
			return chain.Abort(ctx, err)
		default:
			w.finish("", err.Error())
		}
		return nil
	}
}

// act starts another round, or ends the task.
func (w *work) act(ctx context.Context, reply llm.Reply) {
	next := w.read(reply)
	text := chain.Prose(reply.Text, len(w.log.Executions) > 0)
	switch {
	case len(next.Calls) > 0 && len(w.rounds) < chain.MaxRounds:
		w.begin(next)
		if waiting := w.settle(ctx); !waiting {
			w.step.Emit(function.TaskContinued, w.task.Subject(), progress{Task: w.task.Task})
		}
	case len(next.Calls) > 0:
		w.finish("", "it was not done after its last round of tool calls")
	case w.pressed.Insist && len(w.rounds) == 0:
		if w.claimsToHaveRun(w.pressed.Said) {
			w.finish("", "the model described the output of code, but gave no code to run")
		} else {
			w.finish(w.pressed.Said, "")
		}
	case w.owesCode(text):
		w.step.Emit(function.TaskContinued, w.task.Subject(), progress{Task: w.task.Task, Insist: true, Said: text})
	default:
		w.finish(text, "")
	}
}

func (w *work) finish(text, problem string) {
	if text == "" && problem == "" && len(chain.Succeeded(w.log.Executions)) == 0 {
		problem = "the model gave no answer"
	}
	w.step.Emit(event.TaskFinished, w.task.Subject(), event.Finding{Task: w.task.Task, Text: text, Error: problem})
}
