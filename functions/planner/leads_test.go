package planner

import (
	"context"
	"strings"
	"testing"

	"sandchain/internal/chain"
	"sandchain/pkg/event"
)

func TestOnlyAStrongLeadAddsATask(t *testing.T) {
	// Like a search by meaning, this returns its nearest passage however far that is.
	cfg := chain.Config{Searches: map[string]chain.Search{"legal_search": {Documents: true, Find: func(context.Context, string, string) (event.Found, error) {
		return event.Found{Passages: []event.Source{{Title: "Harbour lease", Text: "The deposit is 500 euros, and is returned in 12 days."}}}, nil
	}}}}
	earlier := chain.Memory{{Question: "What is the rent?"}}
	for _, c := range []struct {
		question, planned, want string
		memory                  chain.Memory
	}{
		{"How large is the harbour deposit?", "general", "general legal", nil},
		{"How large is the harbour deposit?", "legal", "legal", nil},
		{"And the deposit?", "general", "general legal", earlier},
		{"Now double it.", "general", "general", earlier},
		{"What is 500 times 12?", "general", "general", nil},
		{"Plot a compound interest curve in euros over many days, with a grid and a legend.", "general", "general", nil},
	} {
		planned := proposal{Tasks: []assignment{{Specialist: c.planned, Instruction: "Do it."}}}.tasks(cfg, 1)
		var got []string
		for _, task := range follow(cfg, findLeads(t.Context(), cfg, "t", c.question, c.memory), planned, c.question) {
			got = append(got, task.Specialist)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q went to %q, want %q", c.question, got, c.want)
		}
	}
}

func TestACalculationNeedsCodeWhateverTheModelSays(t *testing.T) {
	tasks := proposal{Tasks: []assignment{
		{Specialist: "general", Instruction: "Calculate the primes."}, {Specialist: "legal", Instruction: "Calculate the notice."},
	}}.tasks(chain.Config{}, 1)
	if len(tasks) != 2 || !tasks[0].NeedsCode || tasks[1].NeedsCode {
		t.Errorf("%+v", tasks)
	}
}
