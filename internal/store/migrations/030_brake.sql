CREATE TABLE wakes (
    ws         BIGINT  NOT NULL,
    agent_id   TEXT    NOT NULL,
    spent      BIGINT  NOT NULL, -- wake-ups since a person last spoke to it
    spent_at   BIGINT  NOT NULL, -- from when those are forgiven
    tripped    BOOLEAN NOT NULL, -- one was refused, and the person has been told
    person_seq BIGINT  NOT NULL, -- the newest message of a person's that renewed the budget
    held       TEXT    NOT NULL, -- why its editor cannot be woken
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;

CREATE TABLE wake_budgets (
    ws       BIGINT NOT NULL,
    agent_id TEXT   NOT NULL, -- empty for all agents that have none of their own
    wakes    BIGINT NOT NULL,
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;
