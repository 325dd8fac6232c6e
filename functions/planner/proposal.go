package planner

// This file checks a plan as the model wrote it, and makes it safe to carry out.

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/chain/small"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

const maxInstructionBytes = 2000

// proposal is a plan as the model wrote it.
type proposal struct {
	SmallTalkReply string       `json:"small_talk_reply"`
	MayRunCode     *bool        `json:"may_run_code"`
	Tasks          []assignment `json:"tasks"`
}

type assignment struct {
	Specialist  string `json:"specialist"`
	NeedsCode   bool   `json:"needs_code"`
	Instruction string `json:"instruction"`
	// Needs should hold tasks' numbers. Anything else in it is ignored.
	Needs []any `json:"needs"`

	unplanned bool
}

func planSchema(s *chain.State) *llm.Schema {
	var names []string
	for _, specialist := range s.Available() {
		names = append(names, specialist.Name)
	}
	enum, _ := json.Marshal(names)
	required, properties, minTasks := `"small_talk_reply", "may_run_code", `, `"small_talk_reply": {"type": "string"}, "may_run_code": {"type": "boolean"},`, 0
	if s.Small {
		required, properties, minTasks = "", "", 1
	}
	return &llm.Schema{Name: "plan", JSON: fmt.Appendf(nil, `{
		"type": "object", "required": [%s"tasks"], "additionalProperties": false,
		"properties": {%s "tasks": {"type": "array", "minItems": %d, "maxItems": %d, "items": {
			"type": "object", "required": ["specialist", "needs_code", "instruction", "needs"], "additionalProperties": false,
			"properties": {"specialist": {"type": "string", "enum": %s}, "needs_code": {"type": "boolean"}, "instruction": {"type": "string"},
				"needs": {"type": "array", "maxItems": %[4]d, "items": {"type": "integer"}}}
		}}}}`, required, properties, minTasks, chain.MaxTasks, enum)}
}

func (p proposal) check(mayBeSmallTalk bool) error {
	if len(p.Tasks) == 0 && (!mayBeSmallTalk || strings.TrimSpace(p.SmallTalkReply) == "") {
		return errors.New(`"tasks" must list at least one task`)
	}
	for i, a := range p.Tasks {
		if strings.TrimSpace(a.Instruction) == "" {
			return fmt.Errorf(`task %d has no "instruction"`, i+1)
		}
	}
	return nil
}

// plan loses none of a proposal's work. Work that needs code goes to a specialist who can run it, and tasks past the limit are
// added to the last. A dependency that names no task, or that would close a cycle, is dropped.
func (p proposal) plan(s *chain.State, number int) chain.Plan {
	plan, general := chain.Plan{Number: number}, s.Specialist(chain.General)
	if len(p.Tasks) == 0 {
		plan.Tasks = []chain.Task{{Answer: p.SmallTalkReply, Task: event.Task{Plan: number, Number: 1, Specialist: general.Name, Instruction: "Reply to the user."}}}
	}
	became := make([]int, len(p.Tasks)) // the number of the task that each assignment is part of
	for i, a := range p.Tasks {
		t := chain.Task{
			NeedsCode: a.NeedsCode, NoCode: p.MayRunCode != nil && !*p.MayRunCode, Unplanned: a.unplanned,
			Task: event.Task{Plan: number, Specialist: s.Specialist(a.Specialist).Name, Instruction: strings.TrimSpace(a.Instruction)},
		}
		t.NeedsCode = !t.NoCode && (t.NeedsCode || s.Small && small.IsCalculation(t))
		if t.NeedsCode && !s.Specialist(t.Specialist).RunsCode() && general.RunsCode() {
			t.Specialist = general.Name
		}
		became[i] = add(&plan, t, func(other chain.Task) bool {
			return other.Specialist == t.Specialist && (other.Instruction == t.Instruction || s.Small && small.OneProgram(other, t))
		})
	}
	for i, a := range p.Tasks {
		for _, named := range a.Needs {
			if n, _ := named.(float64); n >= 1 && n <= float64(len(became)) {
				addDependency(plan, became[i], became[int(n)-1])
			}
		}
	}
	return plan
}

// add puts t in a plan, as a task of its own or as part of one that it should join, and returns that task's number.
func add(plan *chain.Plan, t chain.Task, shouldJoin func(chain.Task) bool) int {
	i := slices.IndexFunc(plan.Tasks, shouldJoin)
	if i < 0 && len(plan.Tasks) < chain.MaxTasks {
		t.Number = len(plan.Tasks) + 1
		plan.Tasks = append(plan.Tasks, t)
		return t.Number
	} else if i < 0 {
		i = chain.MaxTasks - 1
	}
	joined := &plan.Tasks[i]
	if joined.Instruction != t.Instruction {
		joined.Instruction += "\n" + t.Instruction
	}
	joined.NeedsCode = joined.NeedsCode || t.NeedsCode
	return joined.Number
}

func addDependency(plan chain.Plan, task, needed int) {
	t := &plan.Tasks[task-1]
	if task != needed && !slices.Contains(t.Needs, needed) && !slices.Contains(plan.Prerequisites(needed), task) {
		t.Needs = append(t.Needs, needed)
	}
}
