package chain

// This file defines the data of the events that the roles send each other, and that clients do not rely on.

import (
	"fmt"
	"slices"

	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// The types that a specialist logs for itself. No role is triggered by them.
const (
	ToolCalled   = event.Prefix + "tool.called"
	ToolAnswered = event.Prefix + "tool.answered"
	// ToolSent is logged before a call goes to an MCP server, so that it is never sent again.
	ToolSent = event.Prefix + "tool.sent"
	// ToolsMissing says that the model has no tool calling, so that the rest of the run treats it as a small one.
	ToolsMissing = event.Prefix + "tools.missing"
	// PassagesFound holds the Outcome of the search that opens a task.
	PassagesFound = event.Prefix + "passages.found"
)

// Task is the data of task.started.
type Task struct {
	event.Task
	// NeedsCode is the planner's view that an answer made without running code would be a guess.
	NeedsCode bool `json:"needs_code"`
	// NoCode is set if the user asked that no code be run. The specialist is then not given the code interpreter.
	NoCode bool `json:"no_code,omitempty"`
	// Unplanned is set if the model gave no usable plan, so that nothing is known of what the task needs.
	Unplanned bool `json:"unplanned,omitempty"`
	// Needs lists the numbers of the tasks that must finish first, and whose findings this one is given.
	Needs []int `json:"needs,omitempty"`
	// Search names a search tool to use before the model is asked, in addition to the specialist's usual one.
	Search string `json:"search,omitempty"`
	// Answer is the planner's own reply to small talk. The task then ends with it, and calls no model.
	Answer string `json:"answer,omitempty"`
}

// Plan is the data of plan.made. It extends event.Plan.
type Plan struct {
	Number int    `json:"plan"`
	Tasks  []Task `json:"tasks"`
}

// Prerequisites returns the numbers of all the tasks that one needs, directly or through others, in ascending order.
func (p Plan) Prerequisites(task int) []int {
	all := slices.Clone(p.Tasks[task-1].Needs)
	for i := 0; i < len(all); i++ {
		for _, n := range p.Tasks[all[i]-1].Needs {
			if !slices.Contains(all, n) {
				all = append(all, n)
			}
		}
	}
	slices.Sort(all)
	return all
}

// Finding is the data of task.finished.
type Finding struct {
	event.Finding
	// Truncated is set if the model's reply stopped at its length limit.
	Truncated bool `json:"truncated,omitempty"`
}

// Subject is the subject of all the task's events.
func (t Task) Subject() string { return fmt.Sprintf("%s/task-%d", PlanSubject(t.Plan), t.Number) }

// PlanSubject is the subject of the events that concern a whole plan.
func PlanSubject(plan int) string { return fmt.Sprintf("plan-%d", plan) }

// Findings is the data of findings.gathered: how each of a plan's tasks ended, in the plan's order.
type Findings struct {
	Plan     int       `json:"plan"`
	Findings []Finding `json:"findings"`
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
