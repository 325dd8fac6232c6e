package specialist

// This file rebuilds a task's state from the run's event log, and runs the tool calls that have no result yet.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// taskState is one task as the event log has it, plus what the current step (one call of the handler) has added.
type taskState struct {
	cfg        chain.Config
	step       *function.Step
	log        chain.Log
	memory     chain.Memory
	task       chain.Task
	specialist chain.Specialist
	tools      []llm.Tool

	rounds []round
	// outcomes holds the results of the rounds' calls, in order.
	outcomes []chain.Outcome
	// initialSearch is the result of the document search made when the task started.
	initialSearch chain.Outcome
	// unnumbered is set when this step has found passages (excerpts of documents). A passage's citation number is its
	// position in the log, so the model cannot be shown it until the next step.
	unnumbered bool
	// continued is the data of the event being handled, if that is a task.continued.
	continued continuation
}

// round is one model reply that asks for tools, and the data of tool.called. Calls that were parsed from the reply's
// text have no ID.
type round struct {
	Text  string     `json:"text,omitempty"`
	Calls []llm.Call `json:"calls"`
	Extra llm.Fields `json:"extra,omitempty"`
	Model string     `json:"model"`
	// Dropped counts the calls past the limit.
	Dropped int `json:"dropped,omitempty"`
}

// native reports whether the calls came through the provider's tool-calling API.
func (r round) native() bool { return r.Calls[0].ID != "" }

// continuation is the data of task.continued.
type continuation struct {
	event.Task
	// RequireCode makes the next request force a program, by a JSON schema. It is set when the model gave EarlierAnswer
	// without running the code that the task needed.
	RequireCode   bool   `json:"insist,omitempty"`
	EarlierAnswer string `json:"said,omitempty"`
}

func loadTask(ctx context.Context, cfg chain.Config, step *function.Step) (*taskState, error) {
	log, err := chain.Read(ctx, step)
	if err != nil {
		return nil, err
	}
	w := &taskState{cfg: cfg, step: step, log: log}
	for _, e := range log.Events {
		switch {
		case e.Subject != step.Event.Subject:
		case e.Type == event.TaskStarted:
			err = e.Decode(&w.task)
		case e.Type == chain.ToolCalled:
			err = chain.AppendData(&w.rounds, e)
		case e.Type == chain.ToolAnswered:
			err = chain.AppendData(&w.outcomes, e)
		case e.Type == chain.PassagesFound:
			err = e.Decode(&w.initialSearch)
		case e.Type == function.TaskContinued && e.ID == step.Event.ID:
			err = e.Decode(&w.continued)
		}
		if err != nil {
			return nil, err
		}
	}
	if w.task.Plan < 1 || w.task.Plan > len(log.Plans) {
		return nil, function.Fail(fmt.Errorf("the task %q is not part of any plan", step.Event.Subject))
	}
	w.specialist = cfg.Specialist(w.task.Specialist)
	w.tools = cfg.Tools(w.specialist)
	w.memory, err = chain.Recall(ctx, step)
	return w, err
}

func (w *taskState) begin(r round) {
	w.rounds = append(w.rounds, r)
	w.step.Emit(chain.ToolCalled, w.task.Subject(), r)
}

func (w *taskState) answer(o chain.Outcome) {
	w.outcomes, w.unnumbered = append(w.outcomes, o), w.unnumbered || len(o.Passages) > 0
	w.step.Emit(chain.ToolAnswered, w.task.Subject(), o)
}

// runPendingCalls runs the calls that have no result yet, in order, until one has to wait for the code interpreter.
func (w *taskState) runPendingCalls(ctx context.Context) (waiting bool) {
	var calls []llm.Call
	for _, r := range w.rounds {
		calls = append(calls, r.Calls...)
	}
	for _, call := range calls[len(w.outcomes):] {
		input, err := w.input(call)
		if err != nil {
			w.answer(chain.Outcome{Error: err.Error()})
			continue
		}
		if call.Name != chain.CodeInterpreter {
			w.answer(w.cfg.Search(ctx, call.Name, w.step.Run.Tenant, input))
			continue
		}
		if x, ok := w.reusableExecution(input); ok {
			w.answer(chain.Outcome{Completed: x.EventID, Reused: true})
			continue
		}
		w.step.Emit(event.CodeRequested, w.task.Subject(), function.CodeTask{
			CodeRequest: event.CodeRequest{Code: input, Workspace: w.step.Run.Workspace},
			Specialist:  w.specialist.Name,
			Model:       w.rounds[len(w.rounds)-1].Model,
		})
		return true
	}
	return false
}

// reusableExecution returns an earlier execution of the same code, if the code should not run again: its result was
// lost, it succeeded in an earlier plan, or this task has just run it. In any other case a rerun may give a new
// result.
func (w *taskState) reusableExecution(code string) (chain.Execution, bool) {
	for i, x := range slices.Backward(w.log.Executions) {
		latest := i == len(w.log.Executions)-1 && x.Subject == w.task.Subject() && x.Status != event.StatusNotRun
		if strings.TrimSpace(x.Code) == strings.TrimSpace(code) && (x.Status == event.StatusUnknown || w.fromEarlierPlan(x) || latest) {
			return x, true
		}
	}
	return chain.Execution{}, false
}

// fromEarlierPlan reports whether x is a success of an earlier plan.
func (w *taskState) fromEarlierPlan(x chain.Execution) bool {
	return x.Status == event.StatusOK && !strings.HasPrefix(x.Subject, chain.PlanSubject(w.task.Plan)+"/")
}

// execution returns the execution that an outcome names, if it names one.
func (w *taskState) execution(o chain.Outcome) (chain.Execution, bool) {
	i := slices.IndexFunc(w.log.Executions, func(x chain.Execution) bool { return x.EventID == o.Completed })
	if i < 0 {
		return chain.Execution{}, false
	}
	return w.log.Executions[i], true
}
