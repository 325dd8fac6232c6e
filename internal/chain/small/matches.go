package small

// This file chooses which of the user's documents a small model is told of, and sees that the best one is read.

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// relevance is how closely a passage matches the question, from least to most.
type relevance int

const (
	irrelevant relevance = iota
	// weakMatch is mentioned to the model, which decides whether to use it.
	weakMatch
	// strongMatch shares at least a third of the question's terms, or one of its names.
	strongMatch
	// titleMatch has one of the question's names in its document's title.
	titleMatch
)

// Query returns what to search for. A short question may lean on the one before it for its subject, and a small model's
// rewording of it cannot be trusted.
func Query(s *chain.State) string {
	const short = 12
	if len(s.Memory) == 0 || countWords(s.Log.Question) > short {
		return s.Log.Question
	}
	return s.Log.Question + "\n" + llm.Clip(s.Memory[len(s.Memory)-1].Question, 500)
}

// countWords also serves scripts that put no spaces between words. There it counts each ideograph, and every two letters.
func countWords(text string) int {
	halves := 0
	spaced := strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Han, r):
			halves += 2
		case unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
			halves++
		default:
			return r
		}
		return ' '
	}, text)
	return len(strings.Fields(spaced)) + halves/2
}

// RankMatches keeps the most relevant passage of each match, drops the matches that have none, and puts the best first.
// mustRead is set if that one is too relevant to be left to the model's choice.
func RankMatches(s *chain.State, matches []chain.Match) (ranked []chain.Match, mustRead bool) {
	type scored struct {
		chain.Match
		shared    int // the question's terms that the passage has
		relevance relevance
	}
	asked := newKeywords(s.Log.Question, Query(s) != s.Log.Question)
	var all []scored
	for _, m := range matches {
		best := scored{Match: m}
		for _, p := range m.Passages {
			switch shared, relevance := asked.score(p); {
			case relevance > best.relevance:
				best.Passages, best.shared, best.relevance = []event.Source{p}, shared, relevance
			case relevance == best.relevance: // The earlier passage stays: the search knows best what is relevant.
				best.shared = max(best.shared, shared)
			}
		}
		if best.relevance > irrelevant {
			all = append(all, best)
		}
	}
	slices.SortStableFunc(all, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.relevance, a.relevance), cmp.Compare(b.shared, a.shared))
	})
	for _, m := range all {
		ranked = append(ranked, m.Match)
	}
	return ranked, len(all) > 0 && all[0].relevance >= strongMatch
}

// AddDocumentTask sees that a match is read. It adds a task for that, unless one that is planned can make the search.
func AddDocumentTask(s *chain.State, m chain.Match, tasks []chain.Task) []chain.Task {
	if slices.ContainsFunc(tasks, func(t chain.Task) bool { return slices.Contains(s.Specialist(t.Specialist).FirstSearches, m.Tool) }) {
		return tasks
	}
	if i := slices.IndexFunc(tasks, func(t chain.Task) bool { return t.Specialist == m.Specialist }); i >= 0 {
		tasks[i].Search = m.Tool
		return tasks
	}
	if len(tasks) == chain.MaxTasks {
		return tasks
	}
	return append(tasks, chain.Task{Search: m.Tool, Task: event.Task{
		Plan: tasks[0].Plan, Number: len(tasks) + 1, Specialist: m.Specialist, Instruction: "Report what the documents say on this: " + llm.Clip(s.Log.Question, 2000),
	}})
}
