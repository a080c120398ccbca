-- An agent has a row from an error of its model's API until the model has answered again.
CREATE TABLE limits (
    ws             BIGINT  NOT NULL,
    agent_id       TEXT    NOT NULL,
    cause          TEXT    NOT NULL,
    detail         TEXT    NOT NULL,
    resets_at      BIGINT  NOT NULL, -- 0 if it is not known
    since          BIGINT  NOT NULL,
    failures       BIGINT  NOT NULL, -- the tries in a row that have met this cause
    retry_at       BIGINT  NOT NULL, -- 0 if the next try is left to the person
    editor_retries BOOLEAN NOT NULL, -- the editor makes that try by itself
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;
