-- +goose Up

ALTER TABLE workspaces ADD COLUMN env TEXT NOT NULL DEFAULT '{}';
ALTER TABLE workspaces ADD COLUMN labels TEXT NOT NULL DEFAULT '{}';
ALTER TABLE workspaces ADD COLUMN parent TEXT NOT NULL DEFAULT ''; -- the name of the workspace that it was forked from
ALTER TABLE workspaces ADD COLUMN unsent_uploads BIGINT NOT NULL DEFAULT 0; -- uploads and deletions that its sandbox may lack
ALTER TABLE workspaces ADD COLUMN state_lost TEXT NOT NULL DEFAULT ''; -- why its variables are gone, until code has been told

-- The snapshot of a paused workspace's memory. Its bytes are on the interpreter's disk.
ALTER TABLE workspaces ADD COLUMN snapshot TEXT NOT NULL DEFAULT '';
ALTER TABLE workspaces ADD COLUMN snapshot_kind TEXT NOT NULL DEFAULT ''; -- 'automatic', 'asked' or 'fork'
ALTER TABLE workspaces ADD COLUMN snapshot_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workspaces ADD COLUMN snapshot_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX workspaces_paused ON workspaces (snapshot_at) WHERE snapshot <> '';

-- Empty for code. Any other action, such as a pause, has no run, and its own id as its event_id.
ALTER TABLE executions ADD COLUMN action TEXT NOT NULL DEFAULT '';
CREATE INDEX executions_open_actions ON executions (id) WHERE status = 'pending' AND action <> '';

-- Leases on things other than steps.
CREATE TABLE holds (
    token      TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL, -- the id of a workspace or of an action
    claim      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX holds_subject ON holds (subject, kind);

CREATE TABLE processes (
    execution_id TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    id           TEXT NOT NULL, -- its name in the sandbox, which is the same in a fork
    pid          BIGINT NOT NULL,
    request      TEXT NOT NULL, -- JSON
    outcome      TEXT NOT NULL, -- JSON: what goes on record if the sandbox is lost
    exit_code    BIGINT, -- NULL while it runs
    UNIQUE (workspace_id, id)
);
