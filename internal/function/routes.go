package function

import (
	"slices"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// The roles. Each is one Knative Service.
const (
	Gateway     = "gateway"
	Planner     = "planner"
	Specialist  = "specialist"
	Aggregator  = "aggregator"
	Synthesizer = "synthesizer"
	Critic      = "critic"
	Interpreter = "code-interpreter"
)

// The event types that only pass between roles. Their data belongs to the chain, and may change between releases.
const (
	PlanRetried        = event.Prefix + "plan.retried"
	TaskContinued      = event.Prefix + "task.continued"
	FindingsGathered   = event.Prefix + "findings.gathered"
	AnswerDrafted      = event.Prefix + "answer.drafted"
	VerdictRetried     = event.Prefix + "verdict.retried"
	AnswerRejected     = event.Prefix + "answer.rejected"
	ReadRequested      = store.ReadRequested
	ReadCompleted      = event.Prefix + "read.completed"
	WorkspaceRequested = store.WorkspaceRequested
	// WorkspaceCompleted has a sandbox.Refusal as its data, which is empty if the request was met.
	WorkspaceCompleted = event.Prefix + "workspace.completed"
)

// Next is the extension attribute that names the role to act on an event. A request from outside lacks it,
// and so does a terminal event.
const Next = "next"

// Routes says which role acts on each type of event. The cluster's Triggers say the same.
var Routes = map[string]string{
	event.ChatRequested: Planner,
	PlanRetried:         Planner,
	AnswerRejected:      Planner,
	event.TaskStarted:   Specialist,
	TaskContinued:       Specialist,
	event.CodeRequested: Interpreter,
	ReadRequested:       Interpreter,
	WorkspaceRequested:  Interpreter,
	event.CodeCompleted: Specialist,
	event.TaskFinished:  Aggregator,
	FindingsGathered:    Synthesizer,
	AnswerDrafted:       Critic,
	VerdictRetried:      Critic,
}

// route says what an event of a type means in a run: its end, or work for a role, or neither.
func route(isChat bool, eventType string) (role string, terminal bool) {
	if slices.Contains([]string{event.ChatAnswered, event.ChatFailed, ReadCompleted, WorkspaceCompleted}, eventType) || eventType == event.CodeCompleted && !isChat {
		return "", true
	}
	return Routes[eventType], false
}
