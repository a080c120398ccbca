-- The merges that would fail among this machine's agents. A conflict between two agents has a row for each.
CREATE TABLE conflicts (
    ws         BIGINT NOT NULL,
    agent_id   TEXT   NOT NULL,
    other_id   TEXT   NOT NULL, -- the other agent, or empty
    target     TEXT   NOT NULL, -- the branch, if the conflict is with that
    agent_name TEXT   NOT NULL,
    other_name TEXT   NOT NULL,
    paths      BYTEA  NOT NULL, -- the files that clash, with a NUL between them
    told       BYTEA  NOT NULL, -- those that the agent has been told of
    PRIMARY KEY (ws, agent_id, other_id, target)
) WITHOUT ROWID;
