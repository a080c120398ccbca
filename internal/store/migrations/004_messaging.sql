-- A stream is an inbox ('@' and an agent's id), a room ('#' and its name) or 'status'.
CREATE TABLE streams (
    ws      BIGINT NOT NULL,
    name    TEXT   NOT NULL,
    total   BIGINT NOT NULL,
    last_ts BIGINT NOT NULL,
    PRIMARY KEY (ws, name)
) WITHOUT ROWID;

CREATE TABLE rooms (
    ws         BIGINT NOT NULL,
    name       TEXT   NOT NULL,
    topic      TEXT   NOT NULL DEFAULT '',
    motd       TEXT   NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    created_by TEXT   NOT NULL,
    PRIMARY KEY (ws, name)
) WITHOUT ROWID;

-- The copies of one message, to a role's holders or to those it mentions, share an id.
CREATE TABLE messages (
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
    mentions  TEXT    NOT NULL, -- names, one a line
    detail    TEXT    NOT NULL,
    text      TEXT    NOT NULL,
    PRIMARY KEY (ws, seq)
);
CREATE INDEX messages_by_stream ON messages (ws, stream, seq, sender_id);
CREATE INDEX messages_by_id ON messages (ws, id);
CREATE INDEX messages_by_thread ON messages (ws, thread, seq) WHERE thread <> '';

-- An agent has not been handed what lies after its cursor.
CREATE TABLE cursors (
    ws         BIGINT  NOT NULL,
    agent_id   TEXT    NOT NULL,
    stream     TEXT    NOT NULL,
    seq        BIGINT  NOT NULL DEFAULT 0,
    settled    BIGINT  NOT NULL DEFAULT 0, -- messages up to seq, and own posts after it
    member     BOOLEAN NOT NULL DEFAULT FALSE,
    joined_seq BIGINT  NOT NULL DEFAULT 0,
    PRIMARY KEY (ws, agent_id, stream)
) WITHOUT ROWID;

-- The exceptions: ranges behind a cursor that are not read yet.
CREATE TABLE spans (
    ws        BIGINT  NOT NULL,
    agent_id  TEXT    NOT NULL,
    stream    TEXT    NOT NULL,
    after_seq BIGINT  NOT NULL,
    upto_seq  BIGINT  NOT NULL,
    unread    BIGINT  NOT NULL,
    seen      BOOLEAN NOT NULL, -- handed out before, to a reader that never confirmed
    lease     TEXT    NOT NULL,
    session   TEXT    NOT NULL,
    push      BOOLEAN NOT NULL,
    due_at    BIGINT  NOT NULL, -- when the lease ends; 0 if it is not leased
    PRIMARY KEY (ws, agent_id, stream, upto_seq)
) WITHOUT ROWID;

-- Ranges that were pushed to an agent rather than read by it, for receipts.
CREATE TABLE pushes (
    ws        BIGINT NOT NULL,
    agent_id  TEXT   NOT NULL,
    stream    TEXT   NOT NULL,
    after_seq BIGINT NOT NULL,
    upto_seq  BIGINT NOT NULL,
    PRIMARY KEY (ws, agent_id, stream, upto_seq)
) WITHOUT ROWID;
