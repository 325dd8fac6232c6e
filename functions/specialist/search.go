package specialist

// This file makes the searches that open a task.

import (
	"context"
	"slices"

	"sandchain/internal/chain"
	"sandchain/internal/chain/small"
)

// searchFirst searches the specialist's own documents before the model is asked anything. That saves a round, and a
// model that never calls a tool still sees them.
func (w *taskState) searchFirst(ctx context.Context) {
	// The planner's instruction says what a follow-up question is about.
	query := w.task.Instruction + "\n" + w.Log.Question
	if w.Small && w.isWholeQuestion() {
		query = small.Query(w.State)
	} else if w.Small {
		query = w.task.Instruction + "\n" + small.Query(w.State)
	}
	var outcomes []chain.Outcome
	for _, tool := range w.specialist.Tools {
		if slices.Contains(w.specialist.FirstSearches, tool) || tool == w.task.Search {
			outcomes = append(outcomes, w.Search(ctx, tool, w.Step.Run.Tenant, query))
		}
	}
	for _, warning := range w.toolWarnings {
		outcomes = append(outcomes, chain.Outcome{Error: warning, Warning: warning})
	}
	for _, o := range outcomes {
		w.Step.Emit(chain.PassagesFound, w.task.Subject(), o)
		w.firstSearches, w.unnumbered = append(w.firstSearches, o), w.unnumbered || len(o.Passages) > 0
	}
}

// firstSearchReports leaves out a search that simply found nothing.
func (w *taskState) firstSearchReports() (reports []string) {
	for _, o := range w.firstSearches {
		if len(o.Passages) > 0 || o.Warning != "" {
			reports = append(reports, w.report(o))
		}
	}
	return reports
}
