// New returns the handler for task.finished. If tasks finish together, several calls may each find the plan complete.
// They all emit through Step.Join with the same key, so only one findings.gathered is logged.
package aggregator

import (
	"context"
	"fmt"
	"slices"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/pkg/event"
)

// New returns the aggregator. Each step that finds the plan complete offers the same join, and the log takes one.
func New() function.Handler {
	return func(ctx context.Context, step *function.Step) error {
		var finished event.Finding
		if err := step.Event.Decode(&finished); err != nil {
			return err
		}
		log, err := chain.Read(ctx, step)
		if err != nil {
			return err
		}
		if finished.Plan < 1 || finished.Plan > len(log.Plans) {
			return function.Fail(fmt.Errorf("a task of plan %d finished, but that plan was never made", finished.Plan))
		}
		gathered := chain.Findings{Plan: finished.Plan}
		for _, task := range log.Plans[finished.Plan-1].Tasks {
			i := slices.IndexFunc(log.Findings, func(f event.Finding) bool { return f.Plan == task.Plan && f.Number == task.Number })
			if i < 0 {
				return nil
			}
			gathered.Findings = append(gathered.Findings, log.Findings[i])
		}
		subject := chain.PlanSubject(finished.Plan)
		step.Join(subject, function.FindingsGathered, subject, gathered)
		return nil
	}
}
