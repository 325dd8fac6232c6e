// Package aggregator is the role that follows a plan's progress. When a task finishes, it starts the tasks that were waiting
// for that one's finding, and once all have finished it passes their findings on. It calls no model.
package aggregator

import (
	"context"
	"fmt"
	"slices"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/pkg/event"
)

// New returns the aggregator. Several of its steps may find the same event due, so it emits with Join, and the log keeps one.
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
		plan, gathered := log.Plans[finished.Plan-1], chain.Findings{Plan: finished.Plan}
		unfinished := func(task int) bool {
			_, done := log.Finding(finished.Plan, task)
			return !done
		}
		for _, task := range plan.Tasks {
			if finding, done := log.Finding(finished.Plan, task.Number); done {
				gathered.Findings = append(gathered.Findings, finding)
			} else if len(task.Needs) > 0 && !slices.ContainsFunc(task.Needs, unfinished) {
				step.Join(task.Subject(), event.TaskStarted, task.Subject(), task)
			}
		}
		if subject := chain.PlanSubject(finished.Plan); len(gathered.Findings) == len(plan.Tasks) {
			step.Join(subject, function.FindingsGathered, subject, gathered)
		}
		return nil
	}
}
