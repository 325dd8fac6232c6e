package eval

// This file totals an evaluation's results, and prints them.

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"sandchain/pkg/event"
)

// Result holds what was measured of one question.
type Result struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind,omitempty"`
	Chain *Attempt `json:"chain,omitempty"`
	Bare  *Attempt `json:"bare,omitempty"`
	// Rank is set if the question names a passage. It is 0 if a search did not return that.
	Rank *int `json:"rank,omitempty"`
}

// Score sums the attempts of either the agents (the chain) or the model asked directly (the bare model).
type Score struct {
	Questions int `json:"questions"`
	Correct   int `json:"correct"`
	event.Tokens
	Seconds float64 `json:"seconds"`
}

func (s *Score) add(a *Attempt) {
	if a == nil {
		return
	}
	s.Questions, s.Tokens, s.Seconds = s.Questions+1, s.Plus(a.Tokens), s.Seconds+a.Seconds
	if a.Correct {
		s.Correct++
	}
}

// Report is the outcome of an evaluation.
type Report struct {
	Chain     Score  `json:"chain"`
	Bare      Score  `json:"bare"`
	BareModel string `json:"bare_model,omitempty"`
	// Passages counts the questions that name one. Of those, Found had it among a search's results, First had it
	// at the top, and Cited had it among the answer's sources.
	Passages int      `json:"passages"`
	Found    int      `json:"found"`
	First    int      `json:"first"`
	Cited    int      `json:"cited"`
	Results  []Result `json:"results"`
}

// Add counts a result.
func (r *Report) Add(result Result) {
	r.Results = append(r.Results, result)
	r.Chain.add(result.Chain)
	r.Bare.add(result.Bare)
	if result.Bare != nil {
		r.BareModel = result.Bare.Model
	}
	count := func(n *int, when bool) {
		if when {
			*n++
		}
	}
	if result.Rank != nil {
		r.Passages++
		count(&r.Found, *result.Rank > 0)
		count(&r.First, *result.Rank == 1)
		count(&r.Cited, result.Chain != nil && result.Chain.Cited)
	}
}

// Print writes the report as tables.
func (r *Report) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if r.Chain.Questions+r.Bare.Questions > 0 {
		fmt.Fprintln(table, "\tKIND\tACCURACY\tMODEL CALLS\tTOKENS\tTIME")
	}
	r.printSide(table, "chain", func(of *Report) Score { return of.Chain })
	r.printSide(table, "bare model", func(of *Report) Score { return of.Bare })
	_ = table.Flush()
	if r.BareModel != "" {
		fmt.Fprintf(w, "The bare model is %s.\n", r.BareModel)
	}
	if r.Passages > 0 {
		fmt.Fprintf(w, "The passage was in the top 5 for %s, and first for %s.\n", formatRatio(r.Found, r.Passages), formatRatio(r.First, r.Passages))
	}
	if r.Passages > 0 && r.Chain.Questions > 0 {
		fmt.Fprintf(w, "The answer cited it for %s.\n", formatRatio(r.Cited, r.Passages))
	}
}

func (r *Report) printSide(w io.Writer, side string, pick func(*Report) Score) {
	row := func(side, kind string, s Score) {
		if s.Questions > 0 {
			fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%.0f s\n", side, kind, formatRatio(s.Correct, s.Questions), s.Calls, s.TotalTokens, s.Seconds)
		}
	}
	row(side, "all", pick(r))
	var kinds []string
	byKind := map[string]*Report{}
	for _, result := range r.Results {
		if !slices.Contains(kinds, result.Kind) {
			kinds, byKind[result.Kind] = append(kinds, result.Kind), &Report{}
		}
		byKind[result.Kind].Add(result)
	}
	for _, kind := range kinds {
		if len(kinds) > 1 {
			row("", kind, pick(byKind[kind]))
		}
	}
}

func formatRatio(n, of int) string {
	return fmt.Sprintf("%d/%d (%.0f%%)", n, of, 100*float64(n)/float64(of))
}
