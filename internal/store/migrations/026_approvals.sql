CREATE TABLE approvals (
    ws                BIGINT  NOT NULL,
    seq               BIGINT  NOT NULL,
    id                TEXT    NOT NULL,
    status            TEXT    NOT NULL,
    task_id           TEXT    NOT NULL,
    requester_id      TEXT    NOT NULL,
    requester_token   TEXT    NOT NULL, -- the name of its token at a hub, if that is an agent's
    queue             TEXT    NOT NULL, -- see package address
    target            TEXT    NOT NULL,
    for_person        BOOLEAN NOT NULL,
    untold            BOOLEAN NOT NULL, -- no approver was there to hear of it
    told_ids          TEXT    NOT NULL, -- the agents that were sent word of it
    trace_id          TEXT    NOT NULL,
    created_at        BIGINT  NOT NULL,
    expires_at        BIGINT  NOT NULL, -- 0 once it is settled
    decided_at        BIGINT  NOT NULL DEFAULT 0,
    decided_by        TEXT    NOT NULL DEFAULT '', -- the name at the time
    decision_comments TEXT    NOT NULL DEFAULT '',
    reason            TEXT    NOT NULL,
    comments          TEXT    NOT NULL,
    PRIMARY KEY (ws, seq),
    UNIQUE (ws, id)
);
CREATE INDEX approvals_by_status ON approvals (ws, status, seq);
CREATE INDEX approvals_by_task ON approvals (ws, task_id, seq);
