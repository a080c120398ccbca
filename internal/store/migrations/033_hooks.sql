-- The machine's open conversations, which the next daemon goes on watching.
CREATE TABLE local_seats (
    ws      BIGINT NOT NULL,
    session TEXT   NOT NULL,
    request BYTEA  NOT NULL, -- a HookRequest without its event
    PRIMARY KEY (ws, session)
) WITHOUT ROWID;

CREATE TABLE local_activity (
    ws       BIGINT  NOT NULL,
    id       BIGINT  NOT NULL,
    ts       BIGINT  NOT NULL,
    agent_id TEXT    NOT NULL,
    agent    TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    tool     TEXT    NOT NULL,
    subagent BOOLEAN NOT NULL,
    text     TEXT    NOT NULL,
    PRIMARY KEY (ws, id)
);
