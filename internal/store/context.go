package store

import "context"

// Context names one of a workspace's interpreters, each of which has its own variables. An empty Name is the
// language's default context.
type Context struct{ Language, Name string }

func readContexts(ctx context.Context, q querier, workspaceID string) ([]Context, error) {
	return scanAll(ctx, q, func(c *Context) []any { return []any{&c.Language, &c.Name} },
		`SELECT language, name FROM contexts WHERE workspace_id = $1`, workspaceID)
}

func addContext(t *tx, run Run, c Context) error {
	return t.exec(`INSERT INTO contexts (workspace_id, language, name, tenant) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		run.WorkspaceID, c.Language, c.Name, run.Tenant)
}
