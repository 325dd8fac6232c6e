package eval

// This file totals an evaluation's results, and prints them.

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"sandchain/pkg/event"
)

// Result holds what was measured of one question.
type Result struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind,omitempty"`
	Chain *Attempt `json:"chain,omitempty"`
	Loop  *Attempt `json:"loop,omitempty"`
	Bare  *Attempt `json:"bare,omitempty"`
	// Rank is set if the question names a passage. It is 0 if a search did not return that.
	Rank *int `json:"rank,omitempty"`
}

// Score sums the attempts of one way to answer: the agents (the chain), a plain tool loop, or the model alone.
type Score struct {
	Questions int `json:"questions"`
	Correct   int `json:"correct"`
	// Interval is the 95% confidence interval of the share of right answers.
	Interval [2]float64 `json:"interval,omitzero"`
	event.Tokens
	// Seconds adds up the attempts' times. ElapsedSeconds is the time on the clock, which is less if they overlapped.
	Seconds        float64 `json:"seconds"`
	ElapsedSeconds float64 `json:"elapsed_seconds"`
}

func (s *Score) add(a *Attempt) {
	if a == nil {
		return
	}
	s.Questions, s.Tokens, s.Seconds = s.Questions+1, s.Plus(a.Tokens), s.Seconds+a.Seconds
	if a.Correct {
		s.Correct++
	}
	s.Interval = wilsonInterval(s.Correct, s.Questions)
}

// wilsonInterval returns the bounds of the 95% Wilson score interval of a proportion.
func wilsonInterval(successes, trials int) [2]float64 {
	const z = 1.959964
	k, n := float64(successes), float64(trials)
	centre, radius := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	return [2]float64{max(0, centre-radius), min(1, centre+radius)}
}

// Report is the outcome of an evaluation.
type Report struct {
	Chain     Score  `json:"chain"`
	Loop      Score  `json:"loop"`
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
	r.Loop.add(result.Loop)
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
	if r.Chain.Questions+r.Loop.Questions+r.Bare.Questions > 0 {
		fmt.Fprintf(table, "\tKIND\tACCURACY\tMODEL CALLS\tTOKENS\tTIME\t95%% INTERVAL\tELAPSED\n")
	}
	r.printSide(table, "chain", func(of *Report) Score { return of.Chain })
	r.printSide(table, "loop", func(of *Report) Score { return of.Loop })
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
		if s.Questions == 0 {
			return
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%.0f s\t%.0f-%.0f%%\t", side, kind, formatRatio(s.Correct, s.Questions), s.Calls, s.TotalTokens, s.Seconds, 100*s.Interval[0], 100*s.Interval[1])
		if side != "" {
			fmt.Fprintf(w, "%.0f s", s.ElapsedSeconds)
		}
		fmt.Fprintln(w)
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
