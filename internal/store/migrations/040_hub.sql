-- The first four tables belong to the hub as a whole. Their rows are in the
-- workspace with the empty name, which no client can enter.
CREATE TABLE hub_identity (
    ws BIGINT NOT NULL PRIMARY KEY,
    id TEXT   NOT NULL
) WITHOUT ROWID;

CREATE TABLE hub_tokens (
    ws         BIGINT NOT NULL,
    digest     TEXT   NOT NULL, -- the SHA-256 of the token, which is not stored
    name       TEXT   NOT NULL,
    kind       TEXT   NOT NULL,
    workspace  TEXT   NOT NULL, -- empty for any
    agents     TEXT   NOT NULL, -- names, one a line
    roles      TEXT   NOT NULL, -- the same
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, -- 0 for never
    revoked_at BIGINT NOT NULL,
    PRIMARY KEY (ws, digest)
) WITHOUT ROWID;

-- The names that only a person's own token can speak for.
CREATE TABLE hub_people (
    ws        BIGINT NOT NULL,
    workspace TEXT   NOT NULL, -- empty for all
    folded    TEXT   NOT NULL,
    PRIMARY KEY (ws, workspace, folded)
) WITHOUT ROWID;

-- A replica is alive while it has a row. The others delete one whose count stands still.
CREATE TABLE hub_replicas (
    ws    BIGINT NOT NULL,
    id    TEXT   NOT NULL,
    beats BIGINT NOT NULL,
    PRIMARY KEY (ws, id)
) WITHOUT ROWID;

-- The id is also the checkout's key in the context history.
CREATE TABLE hub_checkouts (
    ws             BIGINT NOT NULL,
    id             TEXT   NOT NULL,
    machine        TEXT   NOT NULL,
    host           TEXT   NOT NULL,
    path           TEXT   NOT NULL,
    workspace_hash TEXT   NOT NULL,
    aggregate_hash TEXT   NOT NULL,
    version        BIGINT NOT NULL,
    since          BIGINT NOT NULL,
    seen_at        BIGINT NOT NULL,
    replica        TEXT   NOT NULL, -- the one that holds its link
    link           TEXT   NOT NULL, -- that connection; empty once it has ended
    PRIMARY KEY (ws, id)
);
CREATE INDEX hub_checkouts_by_machine ON hub_checkouts (ws, machine);

-- A daemon's link, if it has one.
CREATE TABLE link (
    ws         BIGINT  NOT NULL PRIMARY KEY,
    hub        TEXT    NOT NULL, -- the hub's id
    machine    TEXT    NOT NULL,
    access     BYTEA   NOT NULL, -- a coord.v1.HubAccess
    person     TEXT    NOT NULL,
    share_home BOOLEAN NOT NULL,
    linked_at  BIGINT  NOT NULL
) WITHOUT ROWID;
