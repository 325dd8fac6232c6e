-- +goose Up
-- The cache of previews and of documents' text.
CREATE TABLE readings (
    tenant      TEXT NOT NULL,
    sha256      TEXT NOT NULL, -- of the file
    variant     TEXT NOT NULL, -- the kind of read, the file's extension, the size limit and the reader's version
    reply       TEXT NOT NULL, -- the digest of a blob
    after_entry BIGINT NOT NULL, -- the record's latest entry at the time, which orders reads among executions
    PRIMARY KEY (tenant, sha256, variant)
);
CREATE INDEX readings_reply ON readings (tenant, reply);
CREATE INDEX readings_recent ON readings (tenant, after_entry);
CREATE INDEX documents_content ON documents (tenant, sha256);
