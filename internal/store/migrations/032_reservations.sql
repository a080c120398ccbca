CREATE TABLE reservations (
    ws         BIGINT  NOT NULL,
    seq        BIGINT  NOT NULL,
    agent_id   TEXT    NOT NULL,
    repository TEXT    NOT NULL,
    pattern    TEXT    NOT NULL,
    prefix     BYTEA   NOT NULL, -- '/' and the pattern's literal start; bytes sort alike on both engines
    exclusive  BOOLEAN NOT NULL,
    reason     TEXT    NOT NULL,
    host       TEXT    NOT NULL,
    checkout   TEXT    NOT NULL,
    trace_id   TEXT    NOT NULL,
    created_at BIGINT  NOT NULL,
    ttl_ms     BIGINT  NOT NULL,
    expires_at BIGINT  NOT NULL,
    PRIMARY KEY (ws, seq)
);
CREATE INDEX reservations_by_prefix ON reservations (ws, prefix);
CREATE INDEX reservations_by_holder ON reservations (ws, agent_id, pattern);
CREATE INDEX reservations_by_expiry ON reservations (ws, expires_at);

-- A row makes the workspace strict.
CREATE TABLE strict_reservations (
    ws    BIGINT NOT NULL PRIMARY KEY,
    since BIGINT NOT NULL
) WITHOUT ROWID;
