package chain

// This file works out which tools each specialist has, for one tenant and one question.

import (
	"context"
	"maps"
	"slices"

	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// CodeInterpreter is the one tool that is always set up.
const CodeInterpreter = "code_interpreter"

// maxOtherCollections bounds the search tools that General is given for collections that no specialist lists.
const maxOtherCollections = 16

// Outcome is the data of tool.answered: the result of the oldest call that had none.
type Outcome struct {
	// Completed is the id of a code.completed event. Reused is set if it came from an earlier call.
	Completed string         `json:"completed,omitempty"`
	Reused    bool           `json:"reused,omitempty"`
	Passages  []event.Source `json:"passages,omitempty"`
	// Text is an MCP server's reply.
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`
	// Warning is for the user: a search failed, or was not thorough.
	Warning string `json:"warning,omitempty"`
}

// RunsCode reports whether the specialist has the code interpreter.
func (s Specialist) RunsCode() bool { return slices.Contains(s.Tools, CodeInterpreter) }

// LoadTools fits the table and the searches to the run's tenant and question. Call it before using either.
//
// If the question names collections, every specialist searches those and no others. If not, each keeps its own, and
// General also gets the tenant's collections that no specialist lists.
func (s *State) LoadTools(ctx context.Context) error {
	collections, named := []string{}, s.Log.Collections != nil
	if named {
		collections = *s.Log.Collections
	} else if s.Collections != nil {
		var err error
		if collections, err = s.Collections.Names(ctx, s.Step.Run.Tenant); err != nil {
			return err
		}
	}
	searches, table := map[string]Search{}, slices.Clone(s.table())
	maps.Copy(searches, s.Searches)
	var added []string
	for _, collection := range collections {
		tool, search := s.Collections.Tool(collection)
		listed := slices.ContainsFunc(table, func(specialist Specialist) bool { return slices.Contains(specialist.Tools, tool) })
		if searches[tool] = search; named || !listed && len(added) < maxOtherCollections {
			added = append(added, tool)
		}
	}
	searchesDocuments := func(tool string) bool { return searches[tool].Documents }
	for i, specialist := range table {
		if named {
			specialist.Tools, specialist.FirstSearches = append(slices.DeleteFunc(slices.Clone(specialist.Tools), searchesDocuments), added...), added
		} else if own := slices.IndexFunc(specialist.Tools, searchesDocuments); own >= 0 {
			specialist.FirstSearches = specialist.Tools[own : own+1]
		}
		if !named && specialist.Name == s.Specialist(General).Name {
			specialist.Tools = slices.Concat(specialist.Tools, added)
		}
		specialist.MCPServers = slices.DeleteFunc(slices.Clone(specialist.MCPServers), func(server string) bool {
			return !s.MCP.Allows(s.Step.Run.Tenant, server)
		})
		specialist.unusable = len(table[i].Tools)+len(table[i].MCPServers) > 0 && len(specialist.MCPServers) == 0 && !specialist.RunsCode() &&
			!slices.ContainsFunc(specialist.Tools, func(tool string) bool { return searches[tool].Find != nil })
		table[i] = specialist
	}
	s.Table, s.Searches = table, searches
	return nil
}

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

// Available lists the specialists to offer the planner: General, and all but those who can use none of their tools.
func (s *State) Available() Table {
	general := s.Specialist(General).Name
	return slices.DeleteFunc(slices.Clone(s.table()), func(specialist Specialist) bool { return specialist.unusable && specialist.Name != general })
}

// SearchTools returns those of a specialist's search tools that are set up.
func (s *State) SearchTools(specialist Specialist) (tools []llm.Tool) {
	for _, name := range specialist.Tools {
		if search, ok := s.Searches[name]; ok {
			tools = append(tools, llm.Tool{Name: name, Description: search.Description, Argument: "query"})
		}
	}
	return tools
}
