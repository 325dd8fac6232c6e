// Package specialist is the role that carries out one task of a plan, by letting a model call tools: the code
// interpreter and searches. Register the handler that New returns as function.Specialist.
//
// A step is one call of the handler, for one event. Nothing is kept in memory between steps: each rebuilds the task
// from the run's event log, runs the pending tool calls, and then calls the model at most once. A round is one model
// reply that asks for tools. Its calls run in order, one at a time, so a task never has two steps at once.
//
// A task goes through these events:
//   - task.started: search the specialist's documents, if it has any.
//   - code.requested, then code.completed: wait for the code interpreter, with no step running.
//   - task.continued: call the model again in a new step.
//   - task.finished: the task ends, with text or an error.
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
		w, err := loadTask(ctx, cfg, step)
		if err != nil {
			return err
		}
		if step.Event.Type == event.CodeCompleted {
			w.answer(chain.Outcome{Completed: step.Event.ID})
		}
		if step.Event.Type == event.TaskStarted {
			w.searchOwnDocuments(ctx)
		}
		if waiting := w.runPendingCalls(ctx); waiting {
			return nil
		}
		if w.unnumbered {
			step.Emit(function.TaskContinued, w.task.Subject(), continuation{Task: w.task.Task})
			return nil
		}
		req, err := w.request(ctx)
		if err != nil {
			return err
		}
		reply, err := cfg.Ask(ctx, step, req)
		switch {
		case err == nil:
			w.handleReply(ctx, reply)
		case ctx.Err() != nil || errors.Is(err, chain.ErrBudget):
			return chain.Abort(ctx, err)
		default:
			w.finish("", err.Error())
		}
		return nil
	}
}

// handleReply starts another round, or ends the task.
func (w *taskState) handleReply(ctx context.Context, reply llm.Reply) {
	next := w.read(reply)
	text := chain.Prose(reply.Text, len(w.log.Executions) > 0)
	switch {
	case len(next.Calls) > 0 && len(w.rounds) < chain.MaxRounds:
		w.begin(next)
		if waiting := w.runPendingCalls(ctx); !waiting {
			w.step.Emit(function.TaskContinued, w.task.Subject(), continuation{Task: w.task.Task})
		}
	case len(next.Calls) > 0:
		w.finish("", "it was not done after its last round of tool calls")
	case w.continued.RequireCode && len(w.rounds) == 0:
		if w.claimsToHaveRun(w.continued.EarlierAnswer) {
			w.finish("", "the model described the output of code, but gave no code to run")
		} else {
			w.finish(w.continued.EarlierAnswer, "")
		}
	case w.skippedExecution(text):
		w.step.Emit(function.TaskContinued, w.task.Subject(), continuation{Task: w.task.Task, RequireCode: true, EarlierAnswer: text})
	default:
		w.finish(text, "")
	}
}

func (w *taskState) finish(text, problem string) {
	if text == "" && problem == "" && len(chain.Succeeded(w.log.Executions)) == 0 {
		problem = "the model gave no answer"
	}
	w.step.Emit(event.TaskFinished, w.task.Subject(), event.Finding{Task: w.task.Task, Text: text, Error: problem})
}
