-- Who has held which task, and when. A row is added as a stretch ends, and never changes.
CREATE TABLE task_holds (
    ws       BIGINT  NOT NULL,
    agent_id TEXT    NOT NULL,
    ended_at BIGINT  NOT NULL,
    task_id  TEXT    NOT NULL,
    began_at BIGINT  NOT NULL,
    waiting  BOOLEAN NOT NULL, -- the task was blocked, or waited for an approval
    PRIMARY KEY (ws, agent_id, ended_at, task_id, began_at)
) WITHOUT ROWID;

-- Usage is kept under the id that its agent had then. When two agents become one, only this table changes.
CREATE TABLE usage_accounts (
    ws       BIGINT NOT NULL,
    account  TEXT   NOT NULL,
    agent_id TEXT   NOT NULL,
    name     TEXT   NOT NULL DEFAULT '', -- what a daemon has called the agent, which the bus may never have had
    PRIMARY KEY (ws, account)
) WITHOUT ROWID;

-- A row for each response of a model. They lie in the order of time, so that a batch changes few pages.
CREATE TABLE usage_responses (
    ws          BIGINT NOT NULL,
    at          BIGINT NOT NULL,
    digest      TEXT   NOT NULL, -- of its id
    account     TEXT   NOT NULL,
    task_id     TEXT   NOT NULL, -- empty for none
    editor      TEXT   NOT NULL,
    model       TEXT   NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    nanodollars BIGINT NOT NULL, -- the editor's own figure, or 0
    stored_at   BIGINT NOT NULL,
    PRIMARY KEY (ws, at, digest)
) WITHOUT ROWID;
CREATE UNIQUE INDEX usage_responses_by_digest ON usage_responses (ws, digest);

-- The sums of usage_responses.
CREATE TABLE usage_hours (
    ws          BIGINT NOT NULL,
    began_at    BIGINT NOT NULL,
    account     TEXT   NOT NULL,
    task_id     TEXT   NOT NULL,
    editor      TEXT   NOT NULL,
    model       TEXT   NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    nanodollars BIGINT NOT NULL,
    uncosted    BIGINT NOT NULL, -- the responses for which the editor gave no figure
    PRIMARY KEY (ws, began_at, account, task_id, editor, model)
) WITHOUT ROWID;
CREATE INDEX usage_hours_by_task ON usage_hours (ws, task_id, input, output, cache_read, cache_write) WHERE task_id <> '';

-- The transcripts that could not be counted in full.
CREATE TABLE usage_gaps (
    ws      BIGINT NOT NULL,
    id      TEXT   NOT NULL,
    account TEXT   NOT NULL,
    editor  TEXT   NOT NULL,
    reason  TEXT   NOT NULL, -- empty once the gap has closed
    at      BIGINT NOT NULL, -- when it was last reported
    PRIMARY KEY (ws, id)
) WITHOUT ROWID;

-- The daemons that report usage. The bus has all reports of each up to its serial.
CREATE TABLE usage_readers (
    ws     BIGINT NOT NULL,
    id     TEXT   NOT NULL,
    serial BIGINT NOT NULL,
    PRIMARY KEY (ws, id)
) WITHOUT ROWID;
