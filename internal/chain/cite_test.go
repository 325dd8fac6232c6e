package chain

import (
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/event"
)

var searched = Log{
	Searched: true, Question: "What are the rent and the deposit for 12 months?",
	Executions: []Execution{{Result: event.Result{Status: event.StatusOK, Stdout: "88800 0.04567 [2,345] 12345678901234567\n"}}},
	Passages: []event.Source{
		{Title: "rent", Text: "The rent is 7,400 euros a month."},
		{Title: "deposit", Text: "The tenant lodges a deposit of 22,200 euros."},
	},
}

func TestCite(t *testing.T) {
	for name, c := range map[string]struct{ draft, want, sources string }{
		"renumbered":       {"The deposit is 22,200 euros [cite:2]. Rent is 7,400.[cite: 1]", "The deposit is 22,200 euros [1]. Rent is 7,400. [2]", "deposit rent"},
		"several":          {"It is 7,400 and 22,200 [cite:1, 2][CITE:1]", "It is 7,400 and 22,200 [1] [2]", "rent deposit"},
		"never retrieved":  {"Pets are banned [cite:9]. So is fire [cite:0].", "Pets are banned. So is fire.", ""},
		"uncited":          {"The rent is 7,400 euros a month.", "The rent is 7,400 euros a month.", ""},
		"lists":            {"In [0, 1] since [2019], as in [1] and [1, 2].", "In [0, 1] since [2019], as in [1] and [1, 2].", ""},
		"code is not text": {"See ``a`[cite:1]``.\n```js\n[cite:2]\n```", "See ``a`[cite:1]``.\n```js\n[cite:2]\n```", ""},
		"table":            {"| deposit | 22,200 [cite:2] |\n|---|---|", "| deposit | 22,200 [1] |\n|---|---|", "deposit"},
	} {
		got, sources := searched.Cite(c.draft)
		var titles []string
		for i, s := range sources {
			if titles = append(titles, s.Title); s.Number != i+1 {
				t.Errorf("%s: source %d is numbered %d", name, i+1, s.Number)
			}
		}
		if got != c.want || strings.Join(titles, " ") != c.sources || sources == nil {
			t.Errorf("%s: got %q citing %q", name, got, titles)
		}
	}
}

func TestOwnWordsLeaveOutWhatWasAdded(t *testing.T) {
	text := WithNote("Rent is 5 [1].\n\n*Note: mine.*\n\nThe list is [7].", "web_search failed: <b>\n429")
	if !strings.HasSuffix(text, `*Note: web\_search failed: \<b\> 429.*`) {
		t.Errorf("got %q", text)
	}
	if got := OwnWords(event.Answer{Answer: text, Sources: make([]event.Source, 1)}); got != "Rent is 5.\n\n*Note: mine.*\n\nThe list is [7]." {
		t.Errorf("got %q", got)
	}
}

func TestUnsupportedFigures(t *testing.T) {
	s := &State{Log: searched, Config: Config{ToolOutputBytes: 1000}}
	got := s.UnsupportedFigures(Draft{Sources: make([]event.Source, 1), Text: "1. For 12 months it is 88,800.00 [1], at 7400 a month: 4.57%, or 0.046.\n" +
		"2. Then 345 and 12,345,678,901,234,567, but not 12345678901234568, 4.6789% or 22,201. `x[99]`\n```py\n77\n```"})
	if want := []string{"12345678901234568", "4.6789", "22,201"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
