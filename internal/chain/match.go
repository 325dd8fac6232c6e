package chain

// This file searches the user's documents before planning, so that the planner knows which specialist has the answer.

import (
	"context"
	"slices"
	"sync"
	"time"

	"sandchain/pkg/event"
)

const matchTimeout = 10 * time.Second

// Match is what one search tool found for a question, and the specialist to ask about that.
type Match struct {
	Specialist, Tool string
	Passages         []event.Source
}

// FindMatches searches each collection that some specialist can. A failed search is ignored here: the specialist
// repeats it, and reports the failure.
func (s *State) FindMatches(ctx context.Context, query string) []Match {
	ctx, cancel := context.WithTimeout(ctx, matchTimeout)
	defer cancel()
	var matches []Match
	add := func(specialist string, tools []string) {
		for _, tool := range tools {
			if s.Searches[tool].Documents && !slices.ContainsFunc(matches, func(m Match) bool { return m.Tool == tool }) {
				matches = append(matches, Match{Specialist: specialist, Tool: tool})
			}
		}
	}
	// A collection belongs to the specialist who searches it first, or else to any who can.
	for _, specialist := range s.Available() {
		add(specialist.Name, specialist.FirstSearches)
	}
	for _, specialist := range s.Available() {
		add(specialist.Name, specialist.Tools)
	}
	var searches sync.WaitGroup
	for i := range matches {
		searches.Go(func() { matches[i].Passages = s.Search(ctx, matches[i].Tool, s.Step.Run.Tenant, query).Passages })
	}
	searches.Wait()
	return matches
}
