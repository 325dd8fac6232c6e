// Package specialist is the role that works on one task of a plan, with the tools that the table of specialists gives it.
//
// A task is a loop of rounds: the model asks for tool calls, and is given their results. The loop is cut into steps, so that
// no process waits for code to run. Each step rebuilds the task from the run's log, makes the calls that are pending, and
// then asks the model once. Calls are made in order, one at a time, so a task never has two steps at once.
package specialist

import (
	"context"
	"slices"

	"sandchain/internal/chain"
	"sandchain/internal/chain/small"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// New returns the specialist. Unless the run itself ends, every task ends in one task.finished.
func New(cfg chain.Config) function.Handler {
	return func(ctx context.Context, step *function.Step) error {
		w, err := loadTask(ctx, cfg, step)
		if err != nil {
			return err
		}
		switch {
		case w.task.Answer != "":
			w.finish(llm.Reply{Text: w.task.Answer}, "")
			return nil
		case step.Event.Type == event.TaskStarted:
			w.searchFirst(ctx)
		case step.Event.Type == event.CodeCompleted:
			w.answer(chain.Outcome{Completed: step.Event.ID})
		}
		if waiting, err := w.runPendingCalls(ctx); waiting || err != nil {
			return err
		}
		if w.unnumbered {
			w.continueLater(continuation{})
			return nil
		}
		return w.ask(ctx)
	}
}

// ask calls the model, and then starts another round or ends the task.
func (w *taskState) ask(ctx context.Context) error {
	req, err := w.request(ctx)
	if err != nil {
		return err
	}
	reply, err := w.AskPastBudget(ctx, req) // Near the budget, the request is for a conclusion.
	next := w.readRound(reply)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		w.finish(llm.Reply{}, err.Error())
	case reply.NoTools && !w.Small && w.Profile == "":
		w.Step.Emit(chain.ToolsMissing, w.task.Subject(), struct{}{})
		w.continueLater(continuation{})
	case len(next.Calls) > 0 && req.NoToolCalls:
		w.finish(llm.Reply{}, "it was not done after its last round of tool calls")
	case len(next.Calls) > 0:
		w.begin(next)
		waiting, err := w.runPendingCalls(ctx)
		if !waiting {
			w.continueLater(continuation{})
		}
		return err
	case w.Small:
		w.concludeSmall(reply, !req.NoToolCalls)
	default:
		w.finish(reply, "")
	}
	return nil
}

// concludeSmall handles a small model's answer. If that was given in place of the code that it needed, the code is demanded, once.
func (w *taskState) concludeSmall(reply llm.Reply, mayRun bool) {
	reply.Text = small.Prose(reply.Text, len(w.Log.Executions) > 0)
	ranNothing := len(w.rounds) == 0 && !slices.ContainsFunc(w.Log.Executions, w.fromEarlierPlan)
	switch demanded := w.continued.RequireCode && len(w.rounds) == 0; {
	case demanded && small.ClaimsToHaveRun(w.State, w.continued.EarlierAnswer):
		w.finish(llm.Reply{}, "the model described the output of code, but gave no code to run")
	case demanded:
		w.finish(llm.Reply{Text: w.continued.EarlierAnswer}, "")
	case mayRun && ranNothing && w.runsCode() && (w.task.NeedsCode || small.ClaimsToHaveRun(w.State, reply.Text)):
		w.continueLater(continuation{RequireCode: true, EarlierAnswer: reply.Text})
	default:
		w.finish(reply, "")
	}
}

// continueLater commits what this step has done, and has another step go on with the task.
func (w *taskState) continueLater(c continuation) {
	c.Task = w.task.Task
	w.Step.Emit(function.TaskContinued, w.task.Subject(), c)
}

func (w *taskState) finish(reply llm.Reply, problem string) {
	text := chain.Sanitize(reply.Text)
	if text == "" && problem == "" && len(chain.Succeeded(w.Log.Executions)) == 0 {
		problem = "the model gave no answer"
	}
	w.Step.Emit(event.TaskFinished, w.task.Subject(), chain.Finding{Finding: event.Finding{Task: w.task.Task, Text: text, Error: problem}, Truncated: reply.Truncated})
}
