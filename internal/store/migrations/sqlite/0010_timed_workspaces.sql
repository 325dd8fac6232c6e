-- +goose Up

ALTER TABLE workspaces ADD COLUMN offline BIGINT NOT NULL DEFAULT 0; -- 1 if its code gets no network

-- The workspaces that end at a timeout, which E2B's SDKs call sandboxes, and the snapshots of those.
CREATE TABLE timed_workspaces (
    workspace_id TEXT PRIMARY KEY,
    request_key  TEXT, -- a digest of the tenant and of the idempotency key that it was made with
    key_ids      TEXT NOT NULL, -- JSON: the keys in whose name it has tokens
    terms        TEXT NOT NULL, -- JSON
    due_at       BIGINT -- when it is next to be paused or deleted
);
CREATE UNIQUE INDEX timed_workspaces_request ON timed_workspaces (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX timed_workspaces_due ON timed_workspaces (due_at) WHERE due_at IS NOT NULL;
