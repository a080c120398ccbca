-- Where the code of the tasks that are held on this machine began. It holds no text of a task, and no environment.
CREATE TABLE open_work (
    ws        BIGINT NOT NULL,
    holder_id TEXT   NOT NULL,
    task_id   TEXT   NOT NULL, -- empty for the row about a fleet agent's worktree as a whole
    record    TEXT   NOT NULL, -- JSON
    PRIMARY KEY (ws, holder_id, task_id)
) WITHOUT ROWID;
