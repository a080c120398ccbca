-- A path is relative if it lies inside a checkout, and then applies in each.
CREATE TABLE context_sources (
    ws   BIGINT NOT NULL,
    path TEXT   NOT NULL,
    PRIMARY KEY (ws, path)
);

-- head is a coord.v1.Snapshot without its resources.
CREATE TABLE context_snapshots (
    ws             BIGINT NOT NULL,
    checkout       TEXT   NOT NULL,
    version        BIGINT NOT NULL,
    aggregate_hash TEXT   NOT NULL,
    workspace_hash TEXT   NOT NULL,
    head           BYTEA  NOT NULL,
    PRIMARY KEY (ws, checkout, version)
);

-- A coord.v1.Resource is stored once for all the versions that have it, so an
-- edit costs one row. It is in those from born up to but not including died,
-- which is 0 while it is current.
CREATE TABLE context_rows (
    ws       BIGINT NOT NULL,
    checkout TEXT   NOT NULL,
    digest   TEXT   NOT NULL,
    born     BIGINT NOT NULL,
    died     BIGINT NOT NULL,
    resource BYTEA  NOT NULL,
    PRIMARY KEY (ws, checkout, digest, born)
);
-- Without digest here, ending one row would walk all the current ones.
CREATE INDEX context_rows_died ON context_rows (ws, checkout, died, digest);

CREATE TABLE context_blobs (
    ws      BIGINT NOT NULL,
    hash    TEXT   NOT NULL,
    content BYTEA  NOT NULL,
    PRIMARY KEY (ws, hash)
);

-- A blob is kept while some checkout's history refers to it.
CREATE TABLE context_refs (
    ws       BIGINT NOT NULL,
    hash     TEXT   NOT NULL,
    checkout TEXT   NOT NULL,
    died     BIGINT NOT NULL,
    PRIMARY KEY (ws, hash, checkout)
);
CREATE INDEX context_refs_died ON context_refs (ws, checkout, died);
