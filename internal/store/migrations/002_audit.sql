CREATE TABLE events (
    ws       BIGINT NOT NULL,
    seq      BIGINT NOT NULL,
    ts       BIGINT NOT NULL,
    actor    TEXT   NOT NULL, -- the name at the time
    action   TEXT   NOT NULL,
    subject  TEXT   NOT NULL,
    trace_id TEXT   NOT NULL,
    detail   TEXT   NOT NULL,
    PRIMARY KEY (ws, seq)
) WITHOUT ROWID;
CREATE INDEX events_by_trace ON events (ws, trace_id, seq) WHERE trace_id > '';
