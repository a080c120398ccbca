-- Pruned messages, with the columns that they had.
CREATE TABLE archived_messages (
    ws        BIGINT  NOT NULL,
    seq       BIGINT  NOT NULL,
    stream    TEXT    NOT NULL,
    id        TEXT    NOT NULL,
    ts        BIGINT  NOT NULL,
    sender_id TEXT    NOT NULL,
    sender    TEXT    NOT NULL,
    recipient TEXT    NOT NULL,
    room      TEXT    NOT NULL,
    system    BOOLEAN NOT NULL,
    reply_to  TEXT    NOT NULL,
    thread    TEXT    NOT NULL,
    mentions  TEXT    NOT NULL,
    detail    TEXT    NOT NULL,
    text      TEXT    NOT NULL,
    PRIMARY KEY (ws, seq)
);
CREATE INDEX archived_messages_by_id ON archived_messages (ws, id);

-- The ranges of them that an agent had not read. Its cursor may pass them later.
CREATE TABLE archived_unread (
    ws        BIGINT NOT NULL,
    agent_id  TEXT   NOT NULL,
    stream    TEXT   NOT NULL,
    after_seq BIGINT NOT NULL,
    upto_seq  BIGINT NOT NULL,
    PRIMARY KEY (ws, agent_id, stream, upto_seq)
) WITHOUT ROWID;

-- The rooms that a prune took unregistered names out of.
CREATE TABLE archived_members (
    ws       BIGINT NOT NULL,
    agent_id TEXT   NOT NULL,
    stream   TEXT   NOT NULL,
    PRIMARY KEY (ws, agent_id, stream)
) WITHOUT ROWID;
