-- What each author of work on this machine has seen of the instructions on its target.
CREATE TABLE instructions_seen (
    ws       BIGINT NOT NULL,
    agent_id TEXT   NOT NULL,
    record   TEXT   NOT NULL, -- JSON
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;
