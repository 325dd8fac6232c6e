-- +goose Up
ALTER TABLE executions ADD COLUMN language TEXT NOT NULL DEFAULT 'python';

-- The contexts in which a workspace's code has run. A context is one interpreter, with its own variables.
CREATE TABLE contexts (
    workspace_id TEXT NOT NULL,
    language     TEXT NOT NULL,
    name         TEXT NOT NULL, -- empty for the language's default context
    tenant       TEXT NOT NULL,
    PRIMARY KEY (workspace_id, language, name)
);
INSERT INTO contexts (workspace_id, language, name, tenant) SELECT id, 'python', '', tenant FROM workspaces WHERE sandbox_id <> '';
