// New returns the planner. If the model's reply is not a valid plan, it asks once more. If that fails too, the whole
// question becomes one task for the general specialist.
package planner

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

//go:embed prompt.txt
var prompt string

// New returns the planner. A reply that is not a plan is asked for again once; after that, General gets the question.
func New(cfg chain.Config) function.Handler {
	instructions, schema := prompt, planSchema(cfg.Available())
	for _, s := range cfg.Available() {
		instructions += "- " + s.Name + ": " + strings.TrimSpace(s.Description) + "\n"
	}
	return func(ctx context.Context, step *function.Step) error {
		var repair *chain.Repair
		if step.Event.Type == function.PlanRetried {
			if err := step.Event.Decode(&repair); err != nil {
				return err
			}
		}
		log, err := chain.Read(ctx, step)
		if err != nil {
			return err
		}
		memory, err := chain.Recall(ctx, step)
		if err != nil {
			return err
		}
		files, err := step.Files(ctx)
		if err != nil {
			return err
		}
		matches := findMatches(ctx, cfg, step.Run.Tenant, log.Question, memory)
		messages := memory.Last(4).Prompt(instructions,
			chain.Section("The user's files:", chain.FileNames(files)),
			chain.Section("Code has run for this question, and its results are kept:", chain.Reports(chain.Succeeded(log.Executions), false)...),
			describeMatches(matches),
			log.Objection(),
			"Question: "+log.Question)
		reply, err := cfg.Ask(ctx, step, llm.Request{Role: "planner", Messages: append(messages, repair.Messages()...), Schema: schema, MaxTokens: 600})
		if err != nil {
			return chain.Abort(ctx, err)
		}

		plan := event.Plan{Number: len(log.Plans) + 1}
		proposed, err := chain.FindJSON(reply.Text, proposal.check)
		if err != nil && repair == nil {
			step.Emit(function.PlanRetried, chain.PlanSubject(plan.Number), chain.NewRepair(reply, err))
			return nil
		}
		if err != nil {
			proposed.Tasks = []assignment{{Specialist: chain.General, Instruction: llm.Clip(log.Question, maxInstructionBytes)}}
		}
		// Only code can read a file, whoever was given the task.
		if len(proposed.Tasks) == 1 && slices.ContainsFunc(files, func(f event.File) bool { return strings.Contains(log.Question, f.Name) }) {
			proposed.Tasks[0].NeedsCode = true
		}
		tasks := addDocumentTask(cfg, matches, proposed.tasks(cfg, plan.Number), log.Question)
		for _, t := range tasks {
			plan.Tasks = append(plan.Tasks, t.Task)
		}
		step.Emit(event.PlanMade, chain.PlanSubject(plan.Number), plan)
		for _, t := range tasks {
			step.Emit(event.TaskStarted, t.Subject(), t)
		}
		return nil
	}
}
