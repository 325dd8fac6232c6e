package chain

// This file decodes a run's stored events into the question, plans, results and search excerpts (passages) so far.

import (
	"context"
	"slices"

	"sandchain/internal/function"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Log is a run so far, decoded. It is all that a role knows of the other roles' work.
type Log struct {
	Question string
	// Instructions is the caller's system prompt. Collections, unless it is nil, names the only collections to search.
	Instructions string
	Collections  *[]string
	Plans        []Plan
	Findings     []Finding
	Verdicts     []event.Verdict
	Executions   []Execution
	// Passages and Warnings hold, once each, what the searches returned. Searched is set even if that was nothing.
	Passages []event.Source
	Warnings []string
	Searched bool
	// ToolReplies holds what MCP servers answered.
	ToolReplies []string
	// NoTools is set once the model has turned out to have no tool calling.
	NoTools bool
	Events  []store.Event
}

// Execution pairs a result with the code that was sent.
type Execution struct {
	event.Result
	Code string
	// EventID and Subject are those of its code.completed.
	EventID, Subject string
}

// Read returns the log of a step's run.
func Read(ctx context.Context, step *function.Step) (Log, error) {
	events, err := step.Log(ctx)
	if err != nil {
		return Log{}, err
	}
	return decodeLog(events)
}

func decodeLog(events []store.Event) (Log, error) {
	log := Log{Events: events}
	code := map[string]string{}
	for _, e := range events {
		var err error
		switch e.Type {
		case event.ChatRequested:
			var request event.ChatRequest
			err = e.Decode(&request)
			log.Question, log.Instructions, log.Collections = request.Message, request.Instructions, request.Collections
		case ToolsMissing:
			log.NoTools = true
		case event.PlanMade:
			err = AppendData(&log.Plans, e)
		case event.TaskFinished:
			err = AppendData(&log.Findings, e)
		case event.CriticDecided:
			err = AppendData(&log.Verdicts, e)
		case event.CodeRequested:
			var request event.CodeRequest
			err = e.Decode(&request)
			code[e.ID] = request.Code
		case event.CodeCompleted:
			x := Execution{Code: code[e.ParentID], EventID: e.ID, Subject: e.Subject}
			err = e.Decode(&x.Result)
			log.Executions = append(log.Executions, x)
		case ToolAnswered, PassagesFound:
			var outcome Outcome
			err = e.Decode(&outcome)
			log.addOutcome(outcome)
		}
		if err != nil {
			return Log{}, err
		}
	}
	return log, nil
}

func (l *Log) addOutcome(o Outcome) {
	l.Searched = l.Searched || o.Warning != "" || o.Completed == "" && o.Error == "" && o.Text == ""
	if o.Text != "" {
		l.ToolReplies = append(l.ToolReplies, o.Text)
	}
	for _, p := range o.Passages {
		if !slices.Contains(l.Passages, p) {
			l.Passages = append(l.Passages, p)
		}
	}
	if o.Warning != "" && !slices.Contains(l.Warnings, o.Warning) {
		l.Warnings = append(l.Warnings, o.Warning)
	}
}

// AppendData decodes an event's data onto the end of a list.
func AppendData[T any](list *[]T, e store.Event) error {
	var v T
	if err := e.Decode(&v); err != nil {
		return err
	}
	*list = append(*list, v)
	return nil
}

// Objection tells a model why the last draft was rejected. It is empty during the first plan.
func (l Log) Objection() string {
	if len(l.Verdicts) == 0 {
		return ""
	}
	return "A reviewer rejected the last answer: " + l.Verdicts[len(l.Verdicts)-1].Reason
}

// Finding returns how a task ended, if it has.
func (l Log) Finding(plan, task int) (Finding, bool) {
	i := slices.IndexFunc(l.Findings, func(f Finding) bool { return f.Plan == plan && f.Number == task })
	if i < 0 {
		return Finding{}, false
	}
	return l.Findings[i], true
}

// FindingsBefore returns the findings of the plans before one.
func (l Log) FindingsBefore(plan int) []Finding {
	return slices.DeleteFunc(slices.Clone(l.Findings), func(f Finding) bool { return f.Plan >= plan })
}

// OneSpecialist reports whether every plan so far has had a single task. That task's finding is then the answer.
func (l Log) OneSpecialist() bool {
	return !slices.ContainsFunc(l.Plans, func(p Plan) bool { return len(p.Tasks) != 1 })
}

// QuoteFindings sets findings apart as data, in a prompt. It gives each text once.
func QuoteFindings(findings []Finding) (quoted []string) {
	for i, f := range findings {
		if f.Text != "" && !slices.ContainsFunc(findings[:i], func(earlier Finding) bool { return earlier.Text == f.Text }) {
			quoted = append(quoted, "From "+f.Specialist+":", Fence("", f.Text))
		}
		if f.Error != "" {
			quoted = append(quoted, "The task of "+f.Specialist+" failed: "+f.Error)
		}
	}
	return quoted
}

// Succeeded returns the executions that ended ok.
func Succeeded(all []Execution) []Execution {
	return slices.DeleteFunc(slices.Clone(all), func(x Execution) bool { return x.Status != event.StatusOK })
}
