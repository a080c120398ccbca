CREATE TABLE notes (
    ws        BIGINT NOT NULL,
    folded    TEXT   NOT NULL,
    name      TEXT   NOT NULL,
    author_id TEXT   NOT NULL,
    author    TEXT   NOT NULL,
    seq       BIGINT NOT NULL,
    shared_at BIGINT NOT NULL,
    size      BIGINT NOT NULL, -- of text, in bytes
    text      TEXT   NOT NULL,
    PRIMARY KEY (ws, folded)
);

-- The machine's copy of the notes, so that hashes hold while a hub is away.
CREATE TABLE local_notes (
    ws   BIGINT NOT NULL PRIMARY KEY,
    list BYTEA -- a ListNotesResponse
);
