package store

import "context"

// Context names one of a workspace's interpreters, each of which has its own variables. An empty Name is the
// language's default context.
type Context struct{ Language, Name string }

// readContexts reads the id of each context's latest execution, which is empty for one that an earlier release ran.
// workspaceID is SQL that gives the workspace's id.
func readContexts(latest map[Context]string, workspaceID string, args ...any) statement {
	return statement{text: `SELECT language, name, last_execution FROM contexts WHERE workspace_id = ` + workspaceID, args: args, scan: func(r rows) error {
		var (
			c  Context
			id string
		)
		err := r.Scan(&c.Language, &c.Name, &id)
		latest[c] = id
		return err
	}}
}

func setLatestExecution(t *tx, run Run, c Context, id string) error {
	return t.exec(`INSERT INTO contexts (workspace_id, language, name, tenant, last_execution) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (workspace_id, language, name) DO UPDATE SET last_execution = $5`, run.WorkspaceID, c.Language, c.Name, run.Tenant, id)
}

// Contexts returns those in which a workspace's code has run, each with the id of its latest execution.
func (s *Workspaces) Contexts(ctx context.Context, w Workspace) (map[Context]string, error) {
	latest := map[Context]string{}
	return latest, s.db.read(ctx, readContexts(latest, "$1", w.ID))
}

// ForgetContext returns an Effect that takes a context off a workspace's list.
func ForgetContext(w Workspace, c Context) Effect {
	return func(t *tx) error {
		return t.exec(`DELETE FROM contexts WHERE workspace_id = $1 AND language = $2 AND name = $3`, w.ID, c.Language, c.Name)
	}
}
