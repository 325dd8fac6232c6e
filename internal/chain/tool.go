package chain

// This file works out which tools and specialists are available with the server's settings.

import (
	"slices"

	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// CodeInterpreter is the one tool that is always set up.
const CodeInterpreter = "code_interpreter"

// toolNames are those that a table may use, whether or not they are set up.
var toolNames = []string{CodeInterpreter, "research_search", "finance_search", "legal_search", "web_search"}

// Outcome is the result of a tool call, and the data of tool.answered. Outcomes are logged in the order of the calls.
type Outcome struct {
	// Completed is the id of a code.completed event. Reused is set if it came from an earlier call.
	Completed string         `json:"completed,omitempty"`
	Reused    bool           `json:"reused,omitempty"`
	Passages  []event.Source `json:"passages,omitempty"`
	Error     string         `json:"error,omitempty"`
	// Warning is for the user: a search failed, or was not thorough.
	Warning string `json:"warning,omitempty"`
}

// RunsCode reports whether the specialist has the code interpreter.
func (s Specialist) RunsCode() bool { return slices.Contains(s.Tools, CodeInterpreter) }

func (c Config) table() Table {
	if len(c.Table) == 0 {
		return builtIn()
	}
	return c.Table
}

// Specialist returns the named specialist, or General if there is none.
func (c Config) Specialist(name string) Specialist {
	if s, ok := c.table().find(name); ok {
		return s
	}
	s, _ := c.table().find(General)
	return s
}

// Available lists the specialists to offer the planner. It leaves out any, except General, that has tools of which
// none is set up.
func (c Config) Available() Table {
	general := c.Specialist(General).Name
	return slices.DeleteFunc(slices.Clone(c.table()), func(s Specialist) bool {
		return s.Name != general && len(s.Tools) > 0 && len(c.Tools(s)) == 0
	})
}

// Tools returns those of a specialist's tools that are set up, the code interpreter first.
func (c Config) Tools(s Specialist) []llm.Tool {
	var tools []llm.Tool
	if s.RunsCode() {
		tools = append(tools, llm.Tool{
			Name:        CodeInterpreter,
			Description: "Runs Python in a sandbox and returns what it prints. Variables and files last between calls.",
			Argument:    "code",
		})
	}
	for _, name := range s.Tools {
		if search, ok := c.Searches[name]; ok {
			tools = append(tools, llm.Tool{Name: name, Description: search.Description, Argument: "query"})
		}
	}
	return tools
}
