package specialist

// This file rebuilds a task from the run's log, at the start of each step.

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

// taskState is one task as the log has it, together with what the current step has added.
type taskState struct {
	*chain.State
	task       chain.Task
	specialist chain.Specialist
	tools      []llm.Tool
	// toolWarnings says which MCP servers could not be asked for their tools.
	toolWarnings []string

	rounds []round
	// outcomes answer the rounds' calls, in order.
	outcomes []chain.Outcome
	// sent lists the positions, among those calls, of the ones that have gone to an MCP server.
	sent []sentCall
	// firstSearches are the searches that opened the task.
	firstSearches []chain.Outcome
	// continued is the step's own event, if that is a task.continued.
	continued continuation

	// unnumbered is set when this step has found passages. They get their numbers once they are in the log.
	unnumbered bool
	// roundUncommitted is set when this step has begun a round, which is not in the log until the step commits.
	roundUncommitted bool
}

// round is the data of tool.called: the calls of one reply. Calls that were read from the model's text have no ID.
type round struct {
	Text  string     `json:"text,omitempty"`
	Calls []llm.Call `json:"calls"`
	Extra llm.Fields `json:"extra,omitempty"`
	Model string     `json:"model"`
	// Dropped counts the calls past the limit.
	Dropped int `json:"dropped,omitempty"`
}

// native reports whether the model used its provider's tool calling.
func (r round) native() bool { return r.Calls[0].ID != "" }

// sentCall is the data of tool.sent.
type sentCall struct {
	Position int    `json:"position"`
	Name     string `json:"name"`
}

// continuation is the data of task.continued.
type continuation struct {
	event.Task
	// RequireCode demands code of a small model, which gave EarlierAnswer without running any.
	RequireCode   bool   `json:"insist,omitempty"`
	EarlierAnswer string `json:"said,omitempty"`
}

func loadTask(ctx context.Context, cfg chain.Config, step *function.Step) (*taskState, error) {
	s, err := cfg.Open(ctx, step)
	if err == nil {
		err = s.LoadTools(ctx)
	}
	if err != nil {
		return nil, err
	}
	w := &taskState{State: s}
	for _, e := range s.Log.Events {
		switch {
		case e.Subject != step.Event.Subject:
		case e.Type == event.TaskStarted:
			err = e.Decode(&w.task)
		case e.Type == chain.ToolCalled:
			err = chain.AppendData(&w.rounds, e)
		case e.Type == chain.ToolSent:
			err = chain.AppendData(&w.sent, e)
		case e.Type == chain.ToolAnswered:
			err = chain.AppendData(&w.outcomes, e)
		case e.Type == chain.PassagesFound:
			err = chain.AppendData(&w.firstSearches, e)
		case e.Type == function.TaskContinued && e.ID == step.Event.ID:
			err = e.Decode(&w.continued)
		}
		if err != nil {
			return nil, err
		}
	}
	if w.task.Plan < 1 || w.task.Plan > len(s.Log.Plans) {
		return nil, function.Fail(fmt.Errorf("the task %q is not part of any plan", step.Event.Subject))
	}
	w.specialist = s.Specialist(w.task.Specialist)
	if w.task.Answer == "" {
		w.listTools(ctx)
	}
	return w, nil
}

func (w *taskState) runsCode() bool { return w.specialist.RunsCode() && !w.task.NoCode }

// isWholeQuestion reports whether the task is all of the first plan. The planner's rewording of the question then adds nothing.
func (w *taskState) isWholeQuestion() bool { return w.task.Plan == 1 && w.Log.OneSpecialist() }

func (w *taskState) begin(r round) {
	w.rounds, w.roundUncommitted = append(w.rounds, r), true
	w.Step.Emit(chain.ToolCalled, w.task.Subject(), r)
}

func (w *taskState) answer(o chain.Outcome) {
	w.outcomes, w.unnumbered = append(w.outcomes, o), w.unnumbered || len(o.Passages) > 0
	w.Step.Emit(chain.ToolAnswered, w.task.Subject(), o)
}

// fromEarlierPlan reports whether x is a success of an earlier plan.
func (w *taskState) fromEarlierPlan(x chain.Execution) bool {
	return x.Status == event.StatusOK && !strings.HasPrefix(x.Subject, chain.PlanSubject(w.task.Plan)+"/")
}

// execution returns the execution that an outcome names, if it names one.
func (w *taskState) execution(o chain.Outcome) (chain.Execution, bool) {
	i := slices.IndexFunc(w.Log.Executions, func(x chain.Execution) bool { return x.EventID == o.Completed })
	if i < 0 {
		return chain.Execution{}, false
	}
	return w.Log.Executions[i], true
}
