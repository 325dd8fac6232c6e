-- +goose Up
-- Each ingestion makes a version. It is staged until all its passages are stored, and dead once replaced or removed.
CREATE TABLE documents (
    version    TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    collection TEXT NOT NULL,
    kept_in    TEXT NOT NULL, -- where its passages are: 'sql' or 'qdrant'
    name       TEXT NOT NULL,
    state      TEXT NOT NULL, -- 'staged', 'live' or 'dead'
    title      TEXT NOT NULL,
    size       BIGINT NOT NULL,
    sha256     TEXT NOT NULL,
    passages   BIGINT NOT NULL,
    model      TEXT NOT NULL, -- what embedded it, or ''
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX documents_live ON documents (tenant, collection, kept_in, name) WHERE state = 'live';
CREATE INDEX documents_unused ON documents (kept_in, created_at) WHERE state <> 'live';

-- Passages are indexed in batches, so that a search reads few rows and no write is long.
CREATE TABLE passage_batches (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    collection TEXT NOT NULL,
    version    TEXT NOT NULL,
    model      TEXT NOT NULL,
    passages   BIGINT NOT NULL,
    sketches   BYTEA NOT NULL -- the signs of each passage's vector
);
CREATE INDEX passage_batches_shelf ON passage_batches (tenant, collection, model, passages);
CREATE INDEX passage_batches_version ON passage_batches (version);

CREATE TABLE passages (
    id     TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    batch  TEXT NOT NULL,
    vector BYTEA NOT NULL,
    place  TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE INDEX passages_batch ON passages (batch);

CREATE TABLE postings (
    tenant     TEXT NOT NULL,
    collection TEXT NOT NULL,
    term       TEXT NOT NULL,
    batch      TEXT NOT NULL,
    weights    BYTEA NOT NULL, -- which of the batch's passages have the term, and how strongly
    PRIMARY KEY (tenant, collection, term, batch)
);
CREATE INDEX postings_batch ON postings (batch);
