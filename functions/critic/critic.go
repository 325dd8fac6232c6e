// New returns the critic. It accepts a draft unless the model gives a reason to reject it and the run still has the
// plans and tokens for another attempt.
package critic

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

//go:embed prompt.txt
var prompt string

var schema = &llm.Schema{Name: "verdict", JSON: []byte(`{
	"type": "object", "required": ["accepted", "reason"], "additionalProperties": false,
	"properties": {"accepted": {"type": "boolean"}, "reason": {"type": "string"}}}`)}

// modelVerdict is a verdict as the model wrote it.
type modelVerdict struct {
	Accepted *bool  `json:"accepted"`
	Reason   string `json:"reason"`
}

func (o modelVerdict) check() error {
	if o.Accepted == nil {
		return errors.New(`"accepted" must be true or false`)
	}
	if !*o.Accepted && strings.TrimSpace(o.Reason) == "" {
		return errors.New(`a rejection needs a "reason"`)
	}
	return nil
}

// New returns the critic. A draft stands unless there is a valid objection, and a plan and tokens left to meet it.
func New(cfg chain.Config) function.Handler {
	return func(ctx context.Context, step *function.Step) error {
		var draft chain.Draft
		if err := step.Event.Decode(&draft); err != nil {
			return err
		}
		log, err := chain.Read(ctx, step)
		if err != nil {
			return err
		}
		memory, err := chain.Recall(ctx, step)
		if err != nil {
			return err
		}
		messages := memory.Last(2).Prompt(prompt,
			"Question: "+log.Question,
			chain.Section("Code that was run:", chain.Reports(log.Executions, true)...),
			chain.Quote(draft.Sources),
			chain.Section("Draft:", chain.Fence("", draft.Text)))
		reply, err := cfg.Ask(ctx, step, llm.Request{Role: "critic", Messages: append(messages, draft.Repair.Messages()...), Schema: schema, MaxTokens: 200})

		subject := chain.PlanSubject(draft.Plan)
		verdict := event.Verdict{Plan: draft.Plan, Accepted: true}
		said, problem := chain.FindJSON(reply.Text, modelVerdict.check)
		switch {
		case errors.Is(err, chain.ErrBudget):
			verdict.Reason = "Not reviewed: the token budget is used up."
		case err != nil:
			return chain.Abort(ctx, err)
		case problem == nil:
			verdict.Accepted, verdict.Reason = *said.Accepted, strings.TrimSpace(said.Reason)
		case draft.Repair == nil:
			draft.Repair = chain.NewRepair(reply, problem)
			step.Emit(function.VerdictRetried, subject, draft)
			return nil
		default:
			verdict.Reason = "Not reviewed: the model gave no usable verdict."
		}

		step.Emit(event.CriticDecided, subject, verdict)
		if !verdict.Accepted && draft.Plan < chain.MaxPlans && cfg.CheckBudget(step.Usage()) == nil {
			step.Emit(function.AnswerRejected, subject, verdict)
			return nil
		}
		step.Emit(event.ChatAnswered, "", event.Answer{
			Answer:       chain.Compose(draft.Text, log.Executions),
			Conversation: step.Run.Workspace,
			Executions:   function.Executions(log.Events),
			Sources:      append([]event.Source{}, draft.Sources...),
			Usage:        step.Usage(),
		})
		return nil
	}
}
