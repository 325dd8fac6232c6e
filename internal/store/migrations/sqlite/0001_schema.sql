-- Times are milliseconds since 1970, by the database's clock.

-- +goose Up
CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    digest     TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL,
    key_id          TEXT NOT NULL,
    request_type    TEXT NOT NULL,
    request_source  TEXT NOT NULL,
    request_id      TEXT NOT NULL,
    request_digest  TEXT NOT NULL,
    workspace       TEXT NOT NULL, -- its name, or ''
    workspace_id    TEXT NOT NULL,
    conversation_id TEXT,
    turn            BIGINT NOT NULL, -- its place in the conversation
    created_at      BIGINT NOT NULL,
    deadline        BIGINT NOT NULL,
    ended_at        BIGINT,
    cancelled       BIGINT NOT NULL DEFAULT 0,
    hops            BIGINT NOT NULL DEFAULT 0,
    last_seq        BIGINT NOT NULL DEFAULT 0,
    bytes           BIGINT NOT NULL DEFAULT 0, -- of its events' data
    usage           TEXT NOT NULL DEFAULT '{}',
    UNIQUE (tenant, request_source, request_id)
);
CREATE INDEX runs_open ON runs (tenant, deadline) WHERE ended_at IS NULL;
CREATE INDEX runs_conversation ON runs (conversation_id, turn) WHERE conversation_id IS NOT NULL;

CREATE TABLE events (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    run_id     TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    parent_id  TEXT NOT NULL,
    type       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    role       TEXT NOT NULL, -- the role that acts on it, or ''
    terminal   BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    digest     TEXT NOT NULL,
    data       BLOB NOT NULL,
    UNIQUE (run_id, seq)
);

-- One row for each event that a role has yet to finish with.
CREATE TABLE steps (
    event_id     TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    workspace_id TEXT, -- set for code in a workspace, which runs in the order of turn
    turn         BIGINT NOT NULL,
    due_at       BIGINT, -- when to publish it again; NULL while it waits for its turn
    seat         BIGINT NOT NULL DEFAULT 0, -- for code: 1 while queued for a sandbox, 2 once it may have one
    lease        TEXT NOT NULL DEFAULT '',
    lease_until  BIGINT NOT NULL DEFAULT 0,
    attempts     BIGINT NOT NULL DEFAULT 0,
    last_error   TEXT NOT NULL DEFAULT ''
);
CREATE INDEX steps_queued ON steps (event_id) WHERE seat = 1;
CREATE INDEX steps_run ON steps (run_id);
CREATE INDEX steps_workspace ON steps (workspace_id, turn) WHERE workspace_id IS NOT NULL;

CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    title      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (tenant, name)
);
CREATE INDEX conversations_recent ON conversations (tenant, updated_at, id);

CREATE TABLE workspaces (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    claim      TEXT NOT NULL UNIQUE, -- replaced when its sandbox is given up
    sandbox_id TEXT NOT NULL DEFAULT '', -- where its code last ran
    seated     BIGINT NOT NULL DEFAULT 0, -- 1 while it has the right to a sandbox
    used_at    BIGINT NOT NULL,
    UNIQUE (tenant, name)
);
CREATE INDEX workspaces_seated ON workspaces (tenant) WHERE seated = 1;

CREATE TABLE workspace_files (
    workspace_id TEXT NOT NULL,
    name         TEXT NOT NULL,
    tenant       TEXT NOT NULL,
    sha256       TEXT NOT NULL,
    size         BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, name)
);
CREATE INDEX workspace_files_blob ON workspace_files (tenant, sha256);

CREATE TABLE blobs (
    id       TEXT PRIMARY KEY,
    tenant   TEXT NOT NULL,
    sha256   TEXT, -- NULL while it is being written
    size     BIGINT NOT NULL,
    check_at BIGINT, -- when to see whether anything still refers to it
    UNIQUE (tenant, sha256)
);
CREATE INDEX blobs_check ON blobs (check_at) WHERE check_at IS NOT NULL;

CREATE TABLE chunks (
    blob_id TEXT NOT NULL,
    n       BIGINT NOT NULL,
    tenant  TEXT NOT NULL,
    data    BLOB NOT NULL,
    PRIMARY KEY (blob_id, n)
);

-- executions and artifacts index the record; record_entries is the record itself.
CREATE TABLE executions (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    entry       BIGINT NOT NULL, -- the index of its start entry
    event_id    TEXT NOT NULL UNIQUE,
    run_id      TEXT NOT NULL,
    workspace   TEXT NOT NULL,
    status      TEXT NOT NULL,
    started_at  BIGINT NOT NULL,
    duration_ms BIGINT NOT NULL DEFAULT 0,
    pruned      BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX executions_recent ON executions (tenant, entry);
CREATE INDEX executions_run ON executions (run_id, entry);
CREATE INDEX executions_workspace ON executions (tenant, workspace, entry) WHERE workspace <> '';

CREATE TABLE artifacts (
    execution_id TEXT NOT NULL,
    name         TEXT NOT NULL,
    tenant       TEXT NOT NULL,
    sha256       TEXT NOT NULL,
    PRIMARY KEY (execution_id, name)
);
CREATE INDEX artifacts_blob ON artifacts (tenant, sha256);

CREATE TABLE record_entries (
    n      INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    line   BLOB NOT NULL
);

CREATE TABLE record_head (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    signed BLOB NOT NULL
);
