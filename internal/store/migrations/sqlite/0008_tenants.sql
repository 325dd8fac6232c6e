-- +goose Up
-- What the operator has set for one tenant. NULL and 0 stand for the server's settings.
CREATE TABLE tenants (
    name            TEXT PRIMARY KEY,
    allowed_domains TEXT,
    open_runs       BIGINT NOT NULL,
    sandboxes       BIGINT NOT NULL,
    runs_per_minute BIGINT NOT NULL,
    storage_bytes   BIGINT NOT NULL,
    timeout_ms      BIGINT NOT NULL,
    memory_bytes    BIGINT NOT NULL,
    daily_seconds   BIGINT NOT NULL,
    daily_tokens    BIGINT NOT NULL
);

CREATE TABLE daily_usage (
    tenant     TEXT NOT NULL,
    day        BIGINT NOT NULL, -- days since 1970, in UTC
    key_id     TEXT NOT NULL,
    executions BIGINT NOT NULL,
    sandbox_ms BIGINT NOT NULL,
    tokens     BIGINT NOT NULL,
    bytes      BIGINT NOT NULL,
    PRIMARY KEY (tenant, day, key_id)
);

CREATE TABLE secrets (
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    hosts      TEXT NOT NULL, -- a JSON list
    encrypted  BLOB NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);

ALTER TABLE api_keys ADD COLUMN label TEXT NOT NULL DEFAULT '';
ALTER TABLE api_keys ADD COLUMN expires_at BIGINT;

CREATE INDEX runs_recent ON runs (tenant, id);
