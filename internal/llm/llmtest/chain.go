package llmtest

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Chain configures a fake model that gives a valid reply to each of the agents that answer a question: planner,
// specialist, synthesizer and critic.
type Chain struct {
	// Code is what each specialist runs. With none, it answers directly.
	Code string
	// CodeFor, if set, chooses the code from the specialist's prompt, which ends with the question.
	CodeFor func(prompt string) string
	// Specialists get one task each. The default is general alone.
	Specialists []string
	// Objection, if set, is the reason for which the critic rejects every draft.
	Objection string
	// Delay comes before each reply.
	Delay time.Duration
}

// Model returns the model. Offered no tools, it writes its code in a fenced block, and invents the output.
func (c Chain) Model() Model {
	return func(r Request) Reply {
		reply := c.reply(r)
		reply.Delay = c.Delay
		return reply
	}
}

// output finds what code printed in a prompt.
var output = regexp.MustCompile("(?s)Output[^\n]*\n```+\n(.*?)\n```")

func (c Chain) reply(r Request) Reply {
	if len(r.Messages) > 1 && r.Messages[len(r.Messages)-2].Role == "tool" && r.Last().Images > 0 {
		r.Messages = r.Messages[:len(r.Messages)-1] // The code's plots follow its result.
	}
	printed := ""
	if all := output.FindAllStringSubmatch(r.Last().Content, -1); all != nil {
		printed = strings.TrimSpace(all[len(all)-1][1])
	}
	switch r.Role {
	case "planner":
		tasks := []object{}
		for i, name := range c.Specialists {
			tasks = append(tasks, object{"specialist": name, "instruction": fmt.Sprintf("Do part %d.", i+1), "needs_code": false})
		}
		if len(tasks) == 0 {
			tasks = append(tasks, object{"specialist": "general", "instruction": "Answer the question.", "needs_code": c.Code != "" || c.CodeFor != nil})
		}
		return Reply{Text: encode(object{"tasks": tasks})}
	case "critic":
		return Reply{Text: encode(object{"accepted": c.Objection == "", "reason": c.Objection})}
	case "specialist":
		code := c.Code
		if c.CodeFor != nil {
			code = c.CodeFor(r.Last().Content)
		}
		answered := r.Last().Role == "tool" || strings.HasPrefix(r.Last().Content, "Result of")
		switch {
		case code == "" || answered:
		case len(r.Tools) > 0:
			return RunCode(code)
		default:
			return Reply{Text: "```python\n" + code + "\n```\n\nOutput:\n```\nan invented output\n```"}
		}
	}
	if printed == "" {
		return Reply{Text: "Here is the answer."}
	}
	return Reply{Text: "The result is " + printed + "."}
}
