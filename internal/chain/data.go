package chain

// This file defines the data of the events that the roles send each other, and that clients do not rely on.

import (
	"fmt"

	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// The types that a specialist logs for itself. No role is triggered by them.
const (
	ToolCalled   = event.Prefix + "tool.called"
	ToolAnswered = event.Prefix + "tool.answered"
	// PassagesFound holds the Outcome of the search that opens a task.
	PassagesFound = event.Prefix + "passages.found"
)

// Task is the data of task.started.
type Task struct {
	event.Task
	// NeedsCode is the planner's view that an answer made without running code would be a guess.
	NeedsCode bool `json:"needs_code"`
}

// Subject is the subject of all the task's events.
func (t Task) Subject() string { return fmt.Sprintf("%s/task-%d", PlanSubject(t.Plan), t.Number) }

// PlanSubject is the subject of the events that concern a whole plan.
func PlanSubject(plan int) string { return fmt.Sprintf("plan-%d", plan) }

// Findings is the data of findings.gathered: how each of a plan's tasks ended, in the plan's order.
type Findings struct {
	Plan     int             `json:"plan"`
	Findings []event.Finding `json:"findings"`
}

// Draft is the data of answer.drafted and verdict.retried.
type Draft struct {
	Plan int `json:"plan"`
	// Text is the model's part of the answer. Compose appends the code that ran and its output.
	Text string `json:"text"`
	// Sources are those that Text cites.
	Sources []event.Source `json:"sources"`
	// Repair is set on verdict.retried.
	Repair *Repair `json:"repair,omitempty"`
}

// Repair holds a reply that was not the JSON asked for. It is the data of plan.retried.
type Repair struct {
	Reply   string `json:"reply"`
	Problem string `json:"problem"`
}

// NewRepair returns the repair of a reply that has the given problem.
func NewRepair(reply llm.Reply, problem error) *Repair {
	return &Repair{Reply: llm.Clip(reply.Text, 1500), Problem: problem.Error()}
}

// Messages returns the messages that ask the model to correct its reply. A nil Repair has none.
func (r *Repair) Messages() []llm.Message {
	if r == nil {
		return nil
	}
	again := llm.Message{From: llm.User, Text: "Your reply could not be used: " + r.Problem + ". Reply with the JSON object alone."}
	if r.Reply == "" {
		return []llm.Message{again}
	}
	return []llm.Message{{From: llm.Assistant, Text: r.Reply}, again}
}
