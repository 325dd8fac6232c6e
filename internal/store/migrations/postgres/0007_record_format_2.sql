-- +goose Up
CREATE TABLE tenant_heads (
    tenant  TEXT PRIMARY KEY,
    entries BIGINT NOT NULL, -- how many of the record's entries are the tenant's
    digest  TEXT NOT NULL,   -- of those, as its next entry will hold it
    last_at BIGINT NOT NULL  -- the time of the last
);

-- An execution's inputs are a tree of blobs, whose root is one of its artifacts. A row keeps a node's child.
CREATE TABLE input_references (
    tenant TEXT NOT NULL,
    parent TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (tenant, parent, sha256)
);
CREATE INDEX input_references_blob ON input_references (tenant, sha256);

ALTER TABLE contexts ADD COLUMN last_execution TEXT NOT NULL DEFAULT '';
