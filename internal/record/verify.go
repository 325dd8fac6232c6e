package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// Verify checks a store's record as audit.Verify does. It then checks that what users are shown of each
// execution, in lists and in runs, agrees with the record. An error that is store.ErrUnreadable is no verdict.
func Verify(ctx context.Context, st *store.Store, publicKey string, saved ...audit.Head) (report audit.Report, err error) {
	err = st.Record.Snapshot(ctx, func(snapshot *store.Snapshot) error {
		if report, err = audit.Verify(snapshot, publicKey, saved...); err != nil {
			return err
		}
		if err := checkIndex(snapshot); err != nil {
			return err
		}
		if listed, err := snapshot.CountExecutions(); err != nil {
			return err
		} else if listed != report.Executions+report.OtherActions {
			return fmt.Errorf("%d executions are listed, but %d are on record", listed, report.Executions+report.OtherActions)
		}
		damaged, err := snapshot.DamagedEvent()
		if err == nil {
			return fmt.Errorf("event %d (%s) of run %s was changed", damaged.Seq, damaged.Type, damaged.RunID)
		}
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
	return report, err
}

// checkIndex compares each execution with its entries, once its last entry has been read.
func checkIndex(snapshot *store.Snapshot) error {
	pending := map[string]audit.Entry{}
	for line, err := range snapshot.Lines() {
		if err != nil {
			return err
		}
		var e audit.Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		switch e.Kind {
		case audit.Start:
			pending[e.Execution] = e
		case audit.Finish:
			if err := checkExecution(snapshot, pending[e.Execution], &e); err != nil {
				return err
			}
			delete(pending, e.Execution)
		case audit.Prune:
			if err := checkPruned(snapshot, e); err != nil {
				return err
			}
		}
	}
	for _, start := range pending {
		if err := checkExecution(snapshot, start, nil); err != nil {
			return err
		}
	}
	return nil
}

// checkPruned sees that nothing is shown in place of bodies that are no longer checked.
func checkPruned(snapshot *store.Snapshot, e audit.Entry) error {
	x, err := snapshot.Execution(e.Execution)
	if err == nil && (!x.Pruned || x.Artifacts > 0 || len(x.Events) > 0) {
		return &audit.Fault{Index: e.Index, Execution: e.Execution, Problem: "it was pruned, and yet bodies are shown for it"}
	}
	return err
}

func checkExecution(snapshot *store.Snapshot, start audit.Entry, finish *audit.Entry) error {
	last, bodies := start, len(start.Bodies)
	if finish != nil {
		last, bodies = *finish, bodies+len(finish.Bodies)
	}
	fault := func(e audit.Entry, problem string) error {
		return &audit.Fault{Index: e.Index, Execution: e.Execution, Problem: problem}
	}
	x, err := snapshot.Execution(last.Execution)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return fault(start, "it was removed from the list of executions")
	case err != nil:
		return err
	case x.Tenant != last.Tenant || string(x.Status) != last.Status:
		return fault(last, "it is listed with another tenant or status")
	case x.Pruned && x.Artifacts == 0:
		return nil // Its bodies are gone, which audit.Verify allows only after a prune entry.
	case x.Pruned || x.Artifacts != bodies:
		return fault(last, "its list of bodies was changed")
	}
	body, err := snapshot.Open(start, audit.PendingMeta)
	if err != nil {
		return err
	}
	meta := Meta{Language: language.Python} // An earlier release wrote none.
	if err := json.NewDecoder(body).Decode(&meta); err != nil {
		return err
	}
	if x.RunID != meta.Run || x.Workspace != meta.Workspace || x.Language != meta.Language || x.Action != meta.Kind || !x.StartedAt.Equal(meta.StartedAt) {
		return fault(start, "it is listed with another action, language, run, workspace or time")
	}
	for _, e := range x.Events {
		var started event.Start
		switch {
		case e.Type == event.CodeRequested && audit.Digest(e.Data) != meta.RequestSHA256,
			e.Type == event.CodeStarted && (e.Decode(&started) != nil || audit.Digest([]byte(started.Code)) != meta.CodeSHA256):
			return fault(start, "its code was changed in the run's events")
		case e.Type == event.CodeCompleted && audit.Digest(resultArtifact(x.ID, e.Data)) != last.Bodies[audit.Result]:
			return fault(last, "its result was changed in the run's events")
		}
	}
	return nil
}
