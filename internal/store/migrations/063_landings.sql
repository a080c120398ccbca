-- This machine's queue of work to land. It holds no environment.
CREATE TABLE landings (
    ws     BIGINT NOT NULL,
    id     TEXT   NOT NULL,
    record TEXT   NOT NULL, -- JSON
    PRIMARY KEY (ws, id)
) WITHOUT ROWID;
