package specialist

import (
	"context"

	"sandchain/internal/chain"
)

// consult searches the specialist's own documents before the model is asked anything. That saves a round, and a
// model that never calls a tool still sees them.
func (w *work) consult(ctx context.Context) {
	tool, ok := w.cfg.OwnDocuments(w.who)
	if !ok {
		return
	}
	query := w.memory.Query(w.log.Question)
	if w.hasShare() {
		query = w.task.Instruction + "\n" + query
	}
	// Even a search that finds nothing is logged, since citations are checked only after a search.
	o := w.cfg.Search(ctx, tool, w.step.Run.Tenant, query)
	w.step.Emit(chain.PassagesFound, w.task.Subject(), o)
	w.consulted, w.unnumbered = o, len(o.Passages) > 0
}

// hasShare is false for a lone task, which is the question itself: the planner's rewording can only blur that.
func (w *work) hasShare() bool { return len(w.log.Plans[w.task.Plan-1].Tasks) > 1 || w.task.Plan > 1 }

func (w *work) opening() string {
	if len(w.consulted.Passages) == 0 && w.consulted.Warning == "" {
		return ""
	}
	return w.report(w.consulted)
}

// openingNudge keeps a small model from searching again for what it has been given, or from printing it with code.
// It must not ask for the passage's number: such a model then writes a number first, and copies whatever stands there.
func (w *work) openingNudge() string {
	if len(w.consulted.Passages) == 0 || w.task.NeedsCode {
		return ""
	}
	return "If a passage above answers this, state the answer in one or two sentences, with no code."
}
