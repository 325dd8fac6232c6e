package store

import "context"

// Context names one of a workspace's interpreters, each of which has its own variables. An empty Name is the
// language's default context.
type Context struct{ Language, Name string }

// readContexts returns the id of each context's latest execution. It is empty for one that an earlier release ran.
func readContexts(ctx context.Context, q querier, workspaceID string) (map[Context]string, error) {
	type row struct {
		Context
		latest string
	}
	rows, err := scanAll(ctx, q, func(r *row) []any { return []any{&r.Language, &r.Name, &r.latest} },
		`SELECT language, name, last_execution FROM contexts WHERE workspace_id = $1`, workspaceID)
	latest := map[Context]string{}
	for _, r := range rows {
		latest[r.Context] = r.latest
	}
	return latest, err
}

func setLatestExecution(t *tx, run Run, c Context, id string) error {
	return t.exec(`INSERT INTO contexts (workspace_id, language, name, tenant, last_execution) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (workspace_id, language, name) DO UPDATE SET last_execution = $5`, run.WorkspaceID, c.Language, c.Name, run.Tenant, id)
}

// Contexts returns those in which a workspace's code has run, each with the id of its latest execution.
func (s *Workspaces) Contexts(ctx context.Context, w Workspace) (map[Context]string, error) {
	return readContexts(ctx, s.db, w.ID)
}

// ForgetContext returns an Effect that takes a context off a workspace's list.
func ForgetContext(w Workspace, c Context) Effect {
	return func(t *tx) error {
		return t.exec(`DELETE FROM contexts WHERE workspace_id = $1 AND language = $2 AND name = $3`, w.ID, c.Language, c.Name)
	}
}
