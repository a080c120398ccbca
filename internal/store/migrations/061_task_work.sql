-- A task has a row here once it has to do with code. The code itself is in git.
CREATE TABLE task_work (
    ws             BIGINT  NOT NULL,
    task_id        TEXT    NOT NULL,
    author_id      TEXT    NOT NULL, -- the holder that did the work
    author_left    BOOLEAN NOT NULL, -- it has left the bus, or was deleted, since then
    branch         TEXT    NOT NULL,
    base_commit    TEXT    NOT NULL,
    work_commit    TEXT    NOT NULL, -- empty until work is recorded
    file_count     BIGINT  NOT NULL,
    target_branch  TEXT    NOT NULL,
    host           TEXT    NOT NULL,
    repository     TEXT    NOT NULL,
    builds_on      TEXT    NOT NULL, -- ids of tasks, parted by spaces
    told_hash      TEXT    NOT NULL, -- of the context that its author had been told
    check_state    TEXT    NOT NULL,
    check_reason   TEXT    NOT NULL,
    check_failures BIGINT  NOT NULL,
    landing_state  TEXT    NOT NULL,
    landing_onto   TEXT    NOT NULL,
    landing_reason TEXT    NOT NULL,
    landed         TEXT    NOT NULL,
    follows        TEXT    NOT NULL,
    follow_up      TEXT    NOT NULL,
    -- What can be large comes last, so that a list need not read past it.
    check_output   TEXT    NOT NULL DEFAULT '',
    files          TEXT    NOT NULL DEFAULT '[]', -- a JSON array
    PRIMARY KEY (ws, task_id)
);
CREATE INDEX task_work_unlanded ON task_work (ws, author_id, task_id) WHERE landed = '' AND file_count > 0;

-- A reservation ends with the task that it was made for.
ALTER TABLE reservations ADD COLUMN task_id TEXT NOT NULL DEFAULT '';
CREATE INDEX reservations_by_task ON reservations (ws, task_id) WHERE task_id <> '';

-- The fleet hands its agents their tasks, so the bus does not announce those.
ALTER TABLE agents ADD COLUMN in_fleet BOOLEAN NOT NULL DEFAULT FALSE;

-- The fleet has claimed the task for a holder that has not shown that it knows of it.
ALTER TABLE tasks ADD COLUMN unconfirmed BOOLEAN NOT NULL DEFAULT FALSE;
