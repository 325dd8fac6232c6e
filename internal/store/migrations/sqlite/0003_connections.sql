-- +goose Up
-- The network connections of executions that are under way, so that a crash does not lose them.
CREATE TABLE connections (
    event_id TEXT NOT NULL, -- the code.requested event
    n        BIGINT NOT NULL,
    tenant   TEXT NOT NULL,
    data     TEXT NOT NULL, -- JSON, as in the execution's result
    PRIMARY KEY (event_id, n)
);
