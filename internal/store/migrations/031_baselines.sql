CREATE TABLE baselines (
    ws         BIGINT NOT NULL,
    agent_id   TEXT   NOT NULL,
    revision   BIGINT NOT NULL,
    host       TEXT   NOT NULL,
    checkout   TEXT   NOT NULL,
    client     TEXT   NOT NULL,
    launch_dir TEXT   NOT NULL,
    hash       TEXT   NOT NULL,
    told_hash  TEXT   NOT NULL,
    changed    TEXT   NOT NULL, -- empty while the agent is current
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;
