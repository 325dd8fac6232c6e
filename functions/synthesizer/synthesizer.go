// Package synthesizer is the role that makes the draft answer from the specialists' findings. If one specialist did all the work,
// its finding is the draft, and no model is called.
package synthesizer

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/chain/small"
	"sandchain/internal/function"
	"sandchain/internal/llm"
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
		s, err := cfg.Open(ctx, step)
		if err != nil {
			return err
		}
		// A replan adds to what the earlier plans found.
		findings := append(slices.DeleteFunc(s.Log.FindingsBefore(gathered.Plan), func(f chain.Finding) bool { return f.Text == "" }), gathered.Findings...)
		var texts []string
		failure := "no task gave a result"
		for _, f := range findings {
			if failure = cmp.Or(f.Error, failure); f.Text != "" && !slices.Contains(texts, f.Text) {
				texts = append(texts, f.Text)
			}
		}
		if len(texts) == 0 && len(s.Log.Executions) == 0 {
			return function.Fail(errors.New(failure))
		}

		stream := chain.NewDraftStream(step, gathered.Plan)
		stream.Restart()
		var reply llm.Reply
		if own := gathered.Findings[0]; len(gathered.Findings) == 1 && s.Log.OneSpecialist() && own.Text != "" {
			reply = llm.Reply{Text: own.Text, Truncated: own.Truncated}
		} else if reply, err = write(ctx, s, findings, stream); err != nil && !errors.Is(err, chain.ErrBudget) {
			return chain.Abort(ctx, err)
		}
		reply.Text = cmp.Or(reply.Text, strings.Join(texts, "\n\n"), "This is what was run.")
		draft := finish(s, reply)
		draft.Plan = gathered.Plan
		stream.Finish(chain.Compose(draft.Text, s.Log.Executions))
		step.Emit(function.AnswerDrafted, chain.PlanSubject(gathered.Plan), draft)
		return nil
	}
}

// write has the model write the answer.
func write(ctx context.Context, s *chain.State, findings []chain.Finding, stream *chain.DraftStream) (llm.Reply, error) {
	instructions, req := prompt, llm.Request{}
	if s.Small {
		instructions, req.MaxTokens = small.SynthesizerPrompt, small.DraftTokens
	}
	req.Messages = s.Prompt(instructions, 4,
		chain.Section("Findings:", chain.QuoteFindings(findings)...),
		chain.Section("Results of the code that was run:", s.Reports(s.Log.Executions, !s.Small)...),
		s.Log.Objection(),
		"Question: "+s.Log.Question)
	stream.Attach(&req)
	reply, err := s.Ask(ctx, req)
	if s.Small {
		reply.Text = small.Prose(reply.Text, len(s.Log.Executions) > 0)
	}
	reply.Text = chain.Sanitize(reply.Text)
	return reply, err
}

// finish numbers a text's citations, and adds what the model may have left unsaid: that it was cut short, or that a search failed.
func finish(s *chain.State, reply llm.Reply) (draft chain.Draft) {
	if s.Small {
		reply.Text = small.FixReferences(s.Log, reply.Text)
	}
	draft.Text, draft.Sources = s.Log.Cite(reply.Text)
	// Removing a citation joins the text on its two sides.
	if draft.Text = chain.Sanitize(draft.Text); reply.Truncated {
		draft.Text += "\n\n*The model's reply was cut at its length limit.*"
	}
	for _, warning := range s.Log.Warnings {
		draft.Text = chain.WithNote(draft.Text, warning)
	}
	return draft
}
