-- +goose Up
-- What the workspace's code last asked for. '' and 0 stand for the server's defaults.
ALTER TABLE workspaces ADD COLUMN image TEXT NOT NULL DEFAULT '';
ALTER TABLE workspaces ADD COLUMN memory_mb BIGINT NOT NULL DEFAULT 0;

-- An empty folder or a link is a row with a type, and with '' and 0 for sha256 and size.
ALTER TABLE workspace_files ADD COLUMN type TEXT NOT NULL DEFAULT ''; -- '', 'folder' or 'link'
ALTER TABLE workspace_files ADD COLUMN target TEXT NOT NULL DEFAULT '';
ALTER TABLE workspace_files ADD COLUMN executable BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workspace_files ADD COLUMN modified_ns BIGINT; -- nanoseconds since 1970; NULL if unknown
