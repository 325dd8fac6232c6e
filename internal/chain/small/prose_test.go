package small

import (
	"strings"
	"testing"

	"sandchain/internal/chain"
	"sandchain/pkg/event"
)

func TestProse(t *testing.T) {
	for _, c := range []struct {
		text    string
		codeRan bool
		want    string
	}{
		{"It is 5. Here is the code:\n\n```python\nx\n```\n**Output:**\n```\n6\n```\nBye.", true, "It is 5.\n\nBye."},
		{"Try:\n```python\nx\n```", false, "Try:\n\n```python\nx\n```"},
		{"Try:\n```sql\nSELECT 1", true, "Try:\n\n```sql\nSELECT 1\n```"},
		{"1. Do:\n   ```sh\n   ls\n   ```\n2. Go.", true, "1. Do:\n\n   ```sh\n   ls\n   ```\n\n2. Go."},
		{"![A chart](c.png), [data](sandbox:/mnt/data/d.csv), [site](http://127.0.0.1/)", true, "A chart, data, [site](http://127.0.0.1/)"},
	} {
		if got := Prose(c.text, c.codeRan); got != c.want {
			t.Errorf("Prose(%q) = %q, want %q", c.text, got, c.want)
		}
	}
}

func TestProseRemovesOnlyRealPicturesAndFileLinks(t *testing.T) {
	for text, want := range map[string]string{
		"Write `![a](b.png)` for a picture.":        "Write `![a](b.png)` for a picture.",
		"![a [b] c](plot_(1).png \"title\") is it.": "a [b] c is it.",
		"[![a](b.png)](sandbox:/c) ![![d](e)](f)":   "a d",
		"- x\n\n      ![a](<my plot.png>)\n\nThen.": "- x\n\n      a\n\nThen.",
	} {
		if got := Prose(text, false); got != want {
			t.Errorf("Prose(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestASmallModelsReferences(t *testing.T) {
	log := chain.Log{
		Searched: true, Question: "What are the rent and the deposit?",
		Executions: []chain.Execution{{Result: event.Result{Stdout: "[3]\n"}}},
		Passages: []event.Source{
			{Title: "rent", Text: "The rent is 7,400 euros a month. Pay at https://example.org/pay."},
			{Title: "deposit", Text: "The tenant lodges a deposit of 22,200 euros."},
			{Title: "web", URL: "https://example.org/a_(b)"},
		},
	}
	for name, c := range map[string]struct{ draft, want, sources string }{
		"bare":            {"The deposit is 22,200 euros [2]. Rent is 7,400.[1]", "The deposit is 22,200 euros [1]. Rent is 7,400. [2]", "deposit rent"},
		"in full":         {"It is 7,400 [cite:1] a month.", "It is 7,400 [1] a month.", "rent"},
		"never retrieved": {"Pets are banned [9].", "Pets are banned.", ""},
		"uncited":         {"The rent is 7,400 euros a month.", "The rent is 7,400 euros a month.", ""},
		"lists":           {"It is in [0, 1]. Or [1, 2]. Since [2019]. See rows[1]. It printed [3].", "It is in [0, 1]. Or [1, 2]. Since [2019]. See rows[1]. It printed [3].", ""},
		"retrieved link":  {"See [this](https://example.org/a_(b)).", "See [this](https://example.org/a_(b)).", ""},
		"invented link":   {"See [this](https://example.org/x), https://example.org/y.", "See this, (an address that no search returned).", ""},
		"quoted address":  {"Use <https://example.org/pay>", "Use <https://example.org/pay>", ""},
		"table":           {"| deposit | 22,200 [2] |", "| deposit | 22,200 [1] |", "deposit"},
	} {
		got, sources := log.Cite(FixReferences(log, c.draft))
		var titles []string
		for _, s := range sources {
			titles = append(titles, s.Title)
		}
		if got != c.want || strings.Join(titles, " ") != c.sources {
			t.Errorf("%s: got %q citing %q", name, got, titles)
		}
	}
	if got := FixReferences(chain.Log{}, "The list is [5]."); got != "The list is [5]." {
		t.Errorf("with no search, got %q", got)
	}
}

func TestARequestNotToRunCode(t *testing.T) {
	for question, want := range map[string]bool{
		"Show me how to delete it. Do NOT run it.": true, "Write it, but don’t execute the script": true, "Explain without running anything": true, "don't run": true,
		"Zeig es mir, aber bitte nicht ausführen.": true, "Ne l'exécute pas.": true, "写代码，但不要运行。": true, "実行しないでください": true,
		"Write and run it.": false, "He does not run on Sundays. How far does he go?": false, "I don't run marathons; compute my pace.": false,
	} {
		if ForbidsCode(question) != want {
			t.Errorf("%q: want %t", question, want)
		}
	}
}

func TestOnlyAShortQuestionIsAFollowUp(t *testing.T) {
	for question, want := range map[string]bool{
		"And the deposit?": true, "押金呢？": true, "敷金は？": true,
		"How many days of paid leave does a new member of staff get in the first year?": false,
		"新员工在入职第一年可以享受多少天的带薪年假？":                                                        false, "新しい社員は最初の一年で何日の有給休暇を取ることができますか？": false,
	} {
		s := &chain.State{Log: chain.Log{Question: question}, Memory: chain.Memory{{Question: "What is the rent?"}}}
		if got := strings.Contains(Query(s), "rent"); got != want {
			t.Errorf("%q: a follow-up: %t", question, got)
		}
	}
}
