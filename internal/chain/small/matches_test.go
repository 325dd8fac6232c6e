package small

import (
	"context"
	"strings"
	"testing"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/pkg/event"
)

func TestOnlyAStrongMatchAddsATask(t *testing.T) {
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
		{"What must we put down before we may move our goods into the Harbour shed?", "general", "general legal", nil},
		{"what must we put down before we may move our goods into the harbour shed?", "general", "general", nil},
		{"Now double it.", "general", "general", earlier},
		{"What is 500 times 12?", "general", "general", nil},
		{"Plot a compound interest curve in euros over many days, with a grid and a legend.", "general", "general", nil},
	} {
		s := open(t, cfg, c.question, c.memory)
		tasks := []chain.Task{{Task: event.Task{Specialist: c.planned}}}
		if matches, mustRead := RankMatches(s, s.FindMatches(t.Context(), Query(s))); mustRead {
			tasks = AddDocumentTask(s, matches[0], tasks)
		}
		var got []string
		for _, task := range tasks {
			got = append(got, task.Specialist)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q went to %q, want %q", c.question, got, c.want)
		}
	}
}

func TestANameTiesAQuestionToItsDocument(t *testing.T) {
	for _, c := range []struct {
		question, title string
		want            relevance
	}{
		{"How much vacation do people at Oxbury get?", "Oxbury handbook: Leave", titleMatch},
		{"What is Oxbury's rule on vacation for people like me?", "Handbook of OXBURY", titleMatch},
		{"Wie viele Tage Urlaub gibt es bei Ørsted im ersten Jahr?", "Ørsted handbook", titleMatch},
		{"Сколько дней отпуска дают в компании Заря новым людям?", "Заря: правила", titleMatch},
		{"how much vacation do people at oxbury get?", "Oxbury handbook: Leave", weakMatch},
		{"Oxbury gives its people how much vacation?", "Oxbury handbook: Leave", weakMatch},
		{"How much vacation do people at Oxbury get?", "scan0012: Oxbury", strongMatch},
		{"How much vacation do people in Leeds get?", "handbook", strongMatch},
		{"how much vacation do people in leeds get?", "handbook", weakMatch},
		{"Write a Python function that sorts the rows since March.", "Python course, March", weakMatch},
		{"Draw a chart of the rows in the staff table.", "handbook", irrelevant},
		{"Load the table. Plot the second column against the third.", "Plot ratios", weakMatch},
		{"Do these steps in order, quickly:\n1. Plot the second column", "Plot ratios", weakMatch},
		{"Find the minimum of the second column in the table.", "Oxbury fund: Minimum", irrelevant},
		{"Solve the two equations for X and print the roots.", "Project X", irrelevant},
		{"How much vacation do people at Oxford get?", "Oxbury handbook", irrelevant},
		{"How many days of leave?", "handbook", strongMatch},
		{"do new trainees, cooks or drivers earn extra days of leave?", "handbook", weakMatch},
		{"a snail climbs three metres up a wall, slips back two, and must leave the garden. after how many days does it reach the top?", "handbook", irrelevant},
	} {
		if _, got := newKeywords(c.question, false).score(event.Source{Title: c.title, Text: "Staff in Leeds have 28 days of leave."}); got != c.want {
			t.Errorf("%q and %q: strength %d, want %d", c.question, c.title, got, c.want)
		}
	}
}

func TestANamedDocumentOutranksSharedWords(t *testing.T) {
	holding := func(passages ...event.Source) chain.Search {
		return chain.Search{Documents: true, Find: func(context.Context, string, string) (event.Found, error) {
			return event.Found{Passages: passages}, nil
		}}
	}
	cfg := chain.Config{Searches: map[string]chain.Search{
		"research_search": holding(event.Source{Title: "Barley", Text: "The trial ran for a long period."}),
		"finance_search":  holding(event.Source{Title: "Fees", Text: "None."}),
		"legal_search": holding(event.Source{Title: "Lease", Text: "The period is a year."},
			event.Source{Title: "Oxbury handbook: Probation", Text: "Four months."},
			event.Source{Title: "Oxbury handbook: Notice", Text: "The period is a month."}),
	}}
	var got []string
	s := open(t, cfg, "How long is the trial period at Oxbury?", nil)
	matches, _ := RankMatches(s, s.FindMatches(t.Context(), Query(s)))
	for _, m := range matches {
		got = append(got, m.Specialist+" "+m.Passages[0].Title)
	}
	if want := "legal Oxbury handbook: Probation|research Barley"; strings.Join(got, "|") != want {
		t.Errorf("matches = %q, want %q", got, want)
	}
}

func TestACalculationNeedsCodeWhateverTheModelSays(t *testing.T) {
	task := func(specialist string) chain.Task {
		return chain.Task{Task: event.Task{Specialist: specialist, Instruction: "Calculate the notice."}}
	}
	if !IsCalculation(task("general")) || IsCalculation(task("legal")) {
		t.Error("only general's calculation needs code")
	}
}

func open(t *testing.T, cfg chain.Config, question string, memory chain.Memory) *chain.State {
	s := &chain.State{Config: cfg, Step: &function.Step{}, Log: chain.Log{Question: question}, Memory: memory}
	if err := s.LoadTools(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}
