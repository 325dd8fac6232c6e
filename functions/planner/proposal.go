package planner

// This file defines the JSON in which the model proposes a plan, validates it, and turns it into tasks.

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

const maxInstructionBytes = 2000

var (
	calculation = regexp.MustCompile(`(?i)^(calculate|compute)\b`)
	// operation matches a task that is only mathematics on figures which it gives, so that no document is needed for it.
	operation = regexp.MustCompile(`(?i)^(find|calculate|compute|determine|work out|what is)( the)?( value of| result of)? ` +
		`((factorial|(square|cube)( root)?|logarithm) of \d[\d,.]*|` +
		`\d[\d,.]* (squared|cubed|factorial|(times|multiplied by|divided by|(raised )?to the power( of)?|[*×^]) \d[\d,.]*))[.?]?$`)
)

// proposal is a plan as the model wrote it.
type proposal struct {
	Tasks []assignment `json:"tasks"`
}

type assignment struct {
	Specialist  string `json:"specialist"`
	NeedsCode   bool   `json:"needs_code"`
	Instruction string `json:"instruction"`
}

func planSchema(specialists chain.Table) *llm.Schema {
	var names []string
	for _, s := range specialists {
		names = append(names, s.Name)
	}
	enum, _ := json.Marshal(names)
	return &llm.Schema{Name: "plan", JSON: fmt.Appendf(nil, `{
		"type": "object", "required": ["tasks"], "additionalProperties": false,
		"properties": {"tasks": {"type": "array", "minItems": 1, "maxItems": %d, "items": {
			"type": "object", "required": ["specialist", "needs_code", "instruction"], "additionalProperties": false,
			"properties": {"specialist": {"type": "string", "enum": %s}, "needs_code": {"type": "boolean"}, "instruction": {"type": "string"}}
		}}}}`, chain.MaxTasks, enum)}
}

func (p proposal) check() error {
	if len(p.Tasks) == 0 {
		return errors.New(`"tasks" must list at least one task`)
	}
	for i, a := range p.Tasks {
		if strings.TrimSpace(a.Instruction) == "" {
			return fmt.Errorf(`task %d has no "instruction"`, i+1)
		}
	}
	return nil
}

// tasks turns a proposal into at most chain.MaxTasks tasks, without dropping any instruction. Work that needs code
// goes to a specialist who can run it. Each specialist's code tasks are merged, since they share variables and files
// and are often parts of one program. Instructions past the limit are appended to the last task.
func (p proposal) tasks(cfg chain.Config, plan int) []chain.Task {
	var tasks []chain.Task
	for _, a := range p.Tasks {
		who, instruction := cfg.Specialist(a.Specialist), strings.TrimSpace(a.Instruction)
		// A small model often asks for a calculation, and yet says that it needs no code.
		a.NeedsCode = a.NeedsCode || operation.MatchString(instruction) || who.Name == chain.General && calculation.MatchString(instruction)
		if general := cfg.Specialist(chain.General); a.NeedsCode && !who.RunsCode() && general.RunsCode() {
			who = general
		}
		i := slices.IndexFunc(tasks, func(t chain.Task) bool {
			return t.Specialist == who.Name && (t.NeedsCode || a.NeedsCode || t.Instruction == instruction)
		})
		if i < 0 && len(tasks) < chain.MaxTasks {
			i = len(tasks)
			tasks = append(tasks, chain.Task{Task: event.Task{Plan: plan, Number: i + 1, Specialist: who.Name, Instruction: instruction}})
		} else if i < 0 {
			i = chain.MaxTasks - 1
		}
		t := &tasks[i]
		if t.Instruction != instruction {
			t.Instruction += "\n" + instruction
		}
		t.NeedsCode = t.NeedsCode || a.NeedsCode
	}
	return tasks
}
