-- Status follows from outcome, approvals, dependencies, halted and holder_id. It
-- is stored so that it can be indexed.
CREATE TABLE tasks (
    ws                BIGINT  NOT NULL,
    seq               BIGINT  NOT NULL,
    id                TEXT    NOT NULL,
    status            TEXT    NOT NULL, -- 'notified' for a notification, whose receipt says the rest
    task_type         TEXT    NOT NULL,
    title             TEXT    NOT NULL,
    rank              BIGINT  NOT NULL, -- 0 is the highest priority
    source_id         TEXT    NOT NULL,
    queue             TEXT    NOT NULL, -- see package address
    target            TEXT    NOT NULL,
    trace_id          TEXT    NOT NULL,
    idempotency_key   TEXT    NOT NULL,
    max_attempts      BIGINT  NOT NULL,
    context_hash      TEXT    NOT NULL,
    created_at        BIGINT  NOT NULL,
    outcome           TEXT    NOT NULL DEFAULT '',
    holder_id         TEXT    NOT NULL DEFAULT '',
    former_id         TEXT    NOT NULL DEFAULT '', -- the last holder to have lost it
    approvals         BIGINT  NOT NULL DEFAULT 0, -- requests that are pending
    dependencies      BIGINT  NOT NULL DEFAULT 0, -- those that have not completed
    halted            BOOLEAN NOT NULL DEFAULT FALSE, -- by its holder, or for want of an approval
    stalled           BOOLEAN NOT NULL DEFAULT FALSE,
    untold            BOOLEAN NOT NULL DEFAULT FALSE, -- it is ready, and nobody was there to hear so
    told_ids          TEXT    NOT NULL DEFAULT '', -- the agents that were sent word of that
    attempts          BIGINT  NOT NULL DEFAULT 0,
    lease_ms          BIGINT  NOT NULL DEFAULT 0, -- 0 for a holder with a session
    check_at          BIGINT  NOT NULL DEFAULT 0, -- when to see whether its holder has gone
    note              TEXT    NOT NULL DEFAULT '',
    done_context_hash TEXT    NOT NULL DEFAULT '',
    updated_at        BIGINT  NOT NULL DEFAULT 0,
    claimed_at        BIGINT  NOT NULL DEFAULT 0,
    completed_at      BIGINT  NOT NULL DEFAULT 0,
    PRIMARY KEY (ws, seq),
    UNIQUE (ws, id)
);
CREATE INDEX tasks_ready ON tasks (ws, queue, rank, seq) WHERE status = 'pending';
CREATE INDEX tasks_open ON tasks (ws, outcome, seq) WHERE outcome = '';
CREATE INDEX tasks_by_status ON tasks (ws, status, seq);
CREATE INDEX tasks_by_queue ON tasks (ws, queue, seq);
CREATE INDEX tasks_by_queue_and_status ON tasks (ws, queue, status, seq);
CREATE INDEX tasks_open_by_queue ON tasks (ws, queue, outcome, seq) WHERE outcome = '';
CREATE INDEX tasks_by_source ON tasks (ws, source_id, seq);
CREATE INDEX tasks_by_trace ON tasks (ws, trace_id, seq);
CREATE INDEX tasks_by_holder ON tasks (ws, holder_id, outcome, seq);
CREATE INDEX tasks_to_check ON tasks (ws, check_at) WHERE check_at > 0;
CREATE INDEX tasks_untold ON tasks (ws, queue, untold, seq) WHERE untold = TRUE;

-- What can be large lies apart, so that a claim or a list never touches it.
CREATE TABLE task_bodies (
    ws          BIGINT NOT NULL,
    seq         BIGINT NOT NULL,
    description TEXT   NOT NULL,
    payload     TEXT   NOT NULL,
    context     TEXT   NOT NULL,
    result      TEXT   NOT NULL DEFAULT '',
    PRIMARY KEY (ws, seq)
);

CREATE TABLE task_dependencies (
    ws       BIGINT NOT NULL,
    task_id  TEXT   NOT NULL,
    needs_id TEXT   NOT NULL,
    PRIMARY KEY (ws, task_id, needs_id)
) WITHOUT ROWID;
CREATE INDEX task_dependents ON task_dependencies (ws, needs_id, task_id);
