package specialist

// This file makes the document search with which a task starts, and puts the excerpts found (passages) in the prompt.

import (
	"context"

	"sandchain/internal/chain"
)

// searchOwnDocuments searches the specialist's documents before the first model call. That saves a model call, and a
// model that never uses tools still sees the documents.
func (w *taskState) searchOwnDocuments(ctx context.Context) {
	tool, ok := w.cfg.OwnDocuments(w.specialist)
	if !ok {
		return
	}
	query := w.memory.Query(w.log.Question)
	if w.isSubtask() {
		query = w.task.Instruction + "\n" + query
	}
	// Even a search that finds nothing is logged, since citations are checked only after a search.
	o := w.cfg.Search(ctx, tool, w.step.Run.Tenant, query)
	w.step.Emit(chain.PassagesFound, w.task.Subject(), o)
	w.initialSearch, w.unnumbered = o, len(o.Passages) > 0
}

// isSubtask reports whether the task differs from the question. It is false for the only task of a first plan, where
// the user's own wording is more exact than the planner's.
func (w *taskState) isSubtask() bool {
	return len(w.log.Plans[w.task.Plan-1].Tasks) > 1 || w.task.Plan > 1
}

func (w *taskState) initialSearchReport() string {
	if len(w.initialSearch.Passages) == 0 && w.initialSearch.Warning == "" {
		return ""
	}
	return w.report(w.initialSearch)
}

// initialSearchHint keeps a small model from searching again for what it has been given, or from printing it with
// code. It must not ask for the passage's number: a small model then picks a number first, and copies that passage
// whether or not it is the right one.
func (w *taskState) initialSearchHint() string {
	if len(w.initialSearch.Passages) == 0 || w.task.NeedsCode {
		return ""
	}
	return "If a passage above answers this, state the answer in one or two sentences, with no code."
}
