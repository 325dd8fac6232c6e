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
	Question   string
	Plans      []event.Plan
	Findings   []event.Finding
	Verdicts   []event.Verdict
	Executions []Execution
	// Passages and Warnings hold, once each, what the searches returned. Searched is set even if that was nothing.
	Passages []event.Source
	Warnings []string
	Searched bool
	Events   []store.Event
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
			log.Question = request.Message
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
	l.Searched = l.Searched || o.Warning != "" || o.Completed == "" && o.Error == ""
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

// Succeeded returns the executions that ended ok.
func Succeeded(all []Execution) []Execution {
	return slices.DeleteFunc(slices.Clone(all), func(x Execution) bool { return x.Status != event.StatusOK })
}
