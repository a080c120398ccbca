-- This machine's fleet. It holds no command line and no environment.
CREATE TABLE fleet_agents (
    ws     BIGINT NOT NULL,
    name   TEXT   NOT NULL, -- in lower case
    record TEXT   NOT NULL, -- JSON
    PRIMARY KEY (ws, name)
) WITHOUT ROWID;
