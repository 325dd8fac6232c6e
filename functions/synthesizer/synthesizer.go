// New returns the synthesizer. It streams the model's text to clients as it arrives. If cleaning up that text changes
// what was already sent, it emits answer.started again and resends, so clients always end with the final draft.
package synthesizer

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

//go:embed prompt.txt
var prompt string

// New returns the synthesizer. The text streamed since the last answer.started always ends up equal to the draft.
func New(cfg chain.Config) function.Handler {
	return func(ctx context.Context, step *function.Step) error {
		var gathered chain.Findings
		if err := step.Event.Decode(&gathered); err != nil {
			return err
		}
		log, err := chain.Read(ctx, step)
		if err != nil {
			return err
		}
		// A replan adds to what the earlier plans found.
		found := slices.DeleteFunc(slices.Clone(log.Findings), func(f event.Finding) bool { return f.Plan == gathered.Plan || f.Text == "" })
		var texts, notes []string
		var failure string
		for _, f := range append(found, gathered.Findings...) {
			if f.Text != "" && !slices.Contains(texts, f.Text) {
				texts, notes = append(texts, f.Text), append(notes, "From "+f.Specialist+":", chain.Fence("", f.Text))
			}
			if f.Error != "" {
				failure, notes = f.Error, append(notes, "The task of "+f.Specialist+" failed: "+f.Error)
			}
		}
		codeRan := len(log.Executions) > 0
		if len(texts) == 0 && !codeRan {
			return function.Fail(errors.New(cmp.Or(failure, "no task gave a result")))
		}
		memory, err := chain.Recall(ctx, step)
		if err != nil {
			return err
		}

		subject := chain.PlanSubject(gathered.Plan)
		var streamed strings.Builder
		restart := func() {
			streamed.Reset()
			step.Note(event.AnswerStarted, subject, struct{}{})
		}
		restart()
		reply, err := cfg.Ask(ctx, step, llm.Request{
			Role: "synthesizer",
			Messages: memory.Last(4).Prompt(prompt,
				chain.Section("Findings:", notes...),
				chain.Section("Results of the code that was run:", chain.Reports(log.Executions, false)...),
				log.Objection(),
				"Question: "+log.Question),
			MaxTokens: 3000,
			OnRestart: restart,
			OnText: func(piece string) {
				streamed.WriteString(piece)
				step.Stream(piece)
			},
		})
		if err != nil {
			return chain.Abort(ctx, err)
		}

		text := chain.Prose(reply.Text, codeRan)
		if text != "" && reply.Truncated {
			text += "\n\n*The model's reply was cut at its length limit.*"
		}
		text = cmp.Or(text, chain.Prose(strings.Join(texts, "\n\n"), codeRan), "This is what was run.")
		text, sources := log.Cite(text)
		text = log.WithWarnings(text)
		rest, ok := strings.CutPrefix(chain.Compose(text, log.Executions), streamed.String())
		if !ok {
			restart()
		}
		if rest != "" {
			step.Stream(rest)
		}
		step.Emit(function.AnswerDrafted, subject, chain.Draft{Plan: gathered.Plan, Text: text, Sources: sources})
		return nil
	}
}
