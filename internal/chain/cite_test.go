package chain

import (
	"strings"
	"testing"

	"sandchain/pkg/event"
)

func TestCite(t *testing.T) {
	log := Log{
		Searched: true, Question: "What are the rent and the deposit?",
		Executions: []Execution{{Result: event.Result{Stdout: "[2, 3]\n"}}},
		Passages: []event.Source{
			{Title: "rent", Text: "The rent is 7,400 euros a month. Pay at https://example.org/pay."},
			{Title: "deposit", Text: "The tenant lodges a deposit of 22,200 euros."},
			{Title: "web", URL: "https://example.org/a_(b)", Text: "Warehouses are dear in port cities."},
		},
	}
	for name, c := range map[string]struct{ draft, want, sources string }{
		"renumbered":       {"The deposit is 22,200 euros [2]. Rent is 7,400.[1]", "The deposit is 22,200 euros [1]. Rent is 7,400 [2].", "deposit rent"},
		"several":          {"It is 7,400 and 22,200 [1, 2][1]", "It is 7,400 and 22,200 [1] [2]", "rent deposit"},
		"never retrieved":  {"Pets are banned [9]. So is fire [0].", "Pets are banned. So is fire.", ""},
		"wrong passage":    {"The deposit is 22,200 euros [1].", "The deposit is 22,200 euros [1].", "deposit"},
		"uncited":          {"The rent is 7,400 euros. Have a good day!", "The rent is 7,400 euros [1]. Have a good day!", "rent"},
		"padded":           {"As far as the findings given here show, the rent comes to 7,400 euros.", "As far as the findings given here show, the rent comes to 7,400 euros [1].", "rent"},
		"chance figure":    {"The loop in the second program went round 400 times for the rent.", "The loop in the second program went round 400 times for the rent.", ""},
		"other subject":    {"A used boat of that size and age might sell for 7,400 euros.", "A used boat of that size and age might sell for 7,400 euros.", ""},
		"invented figure":  {"The rent is 9,999 euros a month.", "The rent is 9,999 euros a month.", ""},
		"translated":       {"Die Kaution ist hoch [2].", "Die Kaution ist hoch [1].", "deposit"},
		"code is not text": {"It printed [2, 3], and `x[7]`.\n```js\na[9]\n```", "It printed [2, 3], and `x[7]`.\n```js\na[9]\n```", ""},
		"retrieved link":   {"See [this](https://example.org/a_(b)).", "See [this](https://example.org/a_(b)) [1].", "web"},
		"invented link":    {"See [this](https://example.org/x), https://example.org/y.", "See this, (an address that no search returned).", ""},
		"quoted address":   {"Use <https://example.org/pay>", "Use <https://example.org/pay>", ""},
		"table":            {"| deposit | 22,200 [2] |\n|---|---|", "| deposit | 22,200 [1] |\n|---|---|", "deposit"},
	} {
		got, sources := log.Cite(c.draft)
		var titles []string
		for i, s := range sources {
			if titles = append(titles, s.Title); s.Number != i+1 {
				t.Errorf("%s: source %d is numbered %d", name, i+1, s.Number)
			}
		}
		if got != c.want || strings.Join(titles, " ") != c.sources {
			t.Errorf("%s: got %q citing %q", name, got, titles)
		}
	}
	printed := log
	printed.Executions = []Execution{{Result: event.Result{Stdout: "[2]\n"}}}
	if got, sources := printed.Cite("The list is [2]."); got != "The list is [2]." || len(sources) != 0 {
		t.Errorf("with output like a mark, got %q and %v", got, sources)
	}
	log.Question += " See row[2]."
	if got, sources := log.Cite("The deposit is 22,200 euros [2]."); got != "The deposit is 22,200 euros [1]." || len(sources) != 1 {
		t.Errorf("with the mark in the question, got %q and %v", got, sources)
	}
	if got, sources := (Log{}).Cite("The list is [5]."); got != "The list is [5]." || sources == nil {
		t.Errorf("with no search, got %q and %v", got, sources)
	}
}

func TestOwnWordsLeaveOutWhatWasAdded(t *testing.T) {
	log := Log{Warnings: []string{"web_search failed: <b>\n429"}}
	text := log.WithWarnings("Rent is 5 [1]. The list is [7].")
	if !strings.HasSuffix(text, `*Note: web\_search failed: \<b\> 429.*`) {
		t.Errorf("got %q", text)
	}
	if got := OwnWords(event.Answer{Answer: text, Sources: make([]event.Source, 1)}); got != "Rent is 5. The list is [7]." {
		t.Errorf("got %q", got)
	}
}
