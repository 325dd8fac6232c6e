package specialist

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

// work is one task as the log has it, together with what the current step has added.
type work struct {
	cfg    chain.Config
	step   *function.Step
	log    chain.Log
	memory chain.Memory
	task   chain.Task
	who    chain.Specialist
	tools  []llm.Tool

	rounds []round
	// outcomes answer the rounds' calls, in order.
	outcomes []chain.Outcome
	// consulted is the search that opened the task.
	consulted chain.Outcome
	// unnumbered is set when this step has found passages. They get their numbers once they are in the log.
	unnumbered bool
	// pressed is the step's own event, if that is a task.continued.
	pressed progress
}

// round is the data of tool.called. Calls that were read from the model's text have no ID.
type round struct {
	Text  string     `json:"text,omitempty"`
	Calls []llm.Call `json:"calls"`
	Extra llm.Fields `json:"extra,omitempty"`
	Model string     `json:"model"`
	// Dropped counts the calls past the limit.
	Dropped int `json:"dropped,omitempty"`
}

func (r round) native() bool { return r.Calls[0].ID != "" }

// progress is the data of task.continued.
type progress struct {
	event.Task
	// Insist asks for code in a form that the model cannot dodge, after it Said something without running any.
	Insist bool   `json:"insist,omitempty"`
	Said   string `json:"said,omitempty"`
}

func resume(ctx context.Context, cfg chain.Config, step *function.Step) (*work, error) {
	log, err := chain.Read(ctx, step)
	if err != nil {
		return nil, err
	}
	w := &work{cfg: cfg, step: step, log: log}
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
			err = e.Decode(&w.consulted)
		case e.Type == function.TaskContinued && e.ID == step.Event.ID:
			err = e.Decode(&w.pressed)
		}
		if err != nil {
			return nil, err
		}
	}
	if w.task.Plan < 1 || w.task.Plan > len(log.Plans) {
		return nil, function.Fail(fmt.Errorf("the task %q is not part of any plan", step.Event.Subject))
	}
	w.who = cfg.Specialist(w.task.Specialist)
	w.tools = cfg.Tools(w.who)
	w.memory, err = chain.Recall(ctx, step)
	return w, err
}

func (w *work) begin(r round) {
	w.rounds = append(w.rounds, r)
	w.step.Emit(chain.ToolCalled, w.task.Subject(), r)
}

func (w *work) answer(o chain.Outcome) {
	w.outcomes, w.unnumbered = append(w.outcomes, o), w.unnumbered || len(o.Passages) > 0
	w.step.Emit(chain.ToolAnswered, w.task.Subject(), o)
}

// settle answers the open calls, until one has to wait for the code interpreter.
func (w *work) settle(ctx context.Context) (waiting bool) {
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
		if x, ok := w.logged(input); ok {
			w.answer(chain.Outcome{Completed: x.EventID, Reused: true})
			continue
		}
		w.step.Emit(event.CodeRequested, w.task.Subject(), function.CodeTask{
			CodeRequest: event.CodeRequest{Code: input, Workspace: w.step.Run.Workspace},
			Specialist:  w.who.Name,
			Model:       w.rounds[len(w.rounds)-1].Model,
		})
		return true
	}
	return false
}

// logged returns an execution that stands in for running code again: one whose fate is unknown, a success of an
// earlier plan, or this task's own with nothing run since. Otherwise the same code may rightly give a new result.
func (w *work) logged(code string) (chain.Execution, bool) {
	for i, x := range slices.Backward(w.log.Executions) {
		latest := i == len(w.log.Executions)-1 && x.Subject == w.task.Subject() && x.Status != event.StatusNotRun
		if strings.TrimSpace(x.Code) == strings.TrimSpace(code) && (x.Status == event.StatusUnknown || w.kept(x) || latest) {
			return x, true
		}
	}
	return chain.Execution{}, false
}

// kept reports whether x is a success of an earlier plan.
func (w *work) kept(x chain.Execution) bool {
	return x.Status == event.StatusOK && !strings.HasPrefix(x.Subject, chain.PlanSubject(w.task.Plan)+"/")
}

// execution returns the execution that an outcome names, if it names one.
func (w *work) execution(o chain.Outcome) (chain.Execution, bool) {
	i := slices.IndexFunc(w.log.Executions, func(x chain.Execution) bool { return x.EventID == o.Completed })
	if i < 0 {
		return chain.Execution{}, false
	}
	return w.log.Executions[i], true
}
