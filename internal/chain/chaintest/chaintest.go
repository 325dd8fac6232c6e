// Package chaintest provides fake roles, to pass to functiontest.New beside the one real role under test. None of
// them runs code or calls a model.
package chaintest

import (
	"cmp"
	"context"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/pkg/event"
)

// Interpreter answers each request for code with the result that the map holds for it. The default status is ok.
func Interpreter(results map[string]event.Result) function.Handler {
	return func(_ context.Context, step *function.Step) error {
		var request event.CodeRequest
		if err := step.Event.Decode(&request); err != nil {
			return err
		}
		result := results[request.Code]
		result.ExecutionID, result.Status = step.Event.ID, cmp.Or(result.Status, event.StatusOK)
		step.Emit(event.CodeCompleted, step.Event.Subject, result)
		return nil
	}
}

// Planner makes a first plan of the given tasks, which it numbers.
func Planner(tasks ...chain.Task) function.Handler {
	plan := event.Plan{Number: 1}
	for i := range tasks {
		tasks[i].Plan, tasks[i].Number = 1, i+1
		plan.Tasks = append(plan.Tasks, tasks[i].Task)
	}
	return func(_ context.Context, step *function.Step) error {
		step.Emit(event.PlanMade, chain.PlanSubject(1), plan)
		for _, t := range tasks {
			step.Emit(event.TaskStarted, t.Subject(), t)
		}
		return nil
	}
}

// Event is an event for Emitter to log.
type Event struct {
	Type string
	Data any
}

// Emitter is a planner that answers a question with the given events, and ignores all else.
func Emitter(events ...Event) function.Handler {
	return func(_ context.Context, step *function.Step) error {
		if step.Event.Type != event.ChatRequested {
			return nil
		}
		for _, e := range events {
			step.Emit(e.Type, chain.PlanSubject(1), e.Data)
		}
		return nil
	}
}
