-- What keeps an agent of a fleet from working, as its own machine has reported it.
CREATE TABLE troubles (
    ws         BIGINT NOT NULL,
    agent_id   TEXT   NOT NULL,
    kind       TEXT   NOT NULL,
    text       TEXT   NOT NULL,
    since      BIGINT NOT NULL,
    fleet_name TEXT   NOT NULL, -- the agent's name in fleet commands
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;
