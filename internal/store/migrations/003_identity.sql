-- Other tables refer to an agent by its id, so a rename changes one row.
CREATE TABLE agents (
    ws            BIGINT  NOT NULL,
    id            TEXT    NOT NULL,
    name          TEXT    NOT NULL,
    folded        TEXT    NOT NULL, -- the name as it is compared
    role          TEXT    NOT NULL DEFAULT '',
    project       TEXT    NOT NULL DEFAULT '',
    person        BOOLEAN NOT NULL DEFAULT FALSE,
    provisional   BOOLEAN NOT NULL DEFAULT FALSE,
    registered_at BIGINT  NOT NULL DEFAULT 0, -- 0 while it is off the roster
    seen_at       BIGINT  NOT NULL DEFAULT 0, -- 0 if it has never acted
    left_at       BIGINT  NOT NULL DEFAULT 0, -- when its last session ended, unless seen since
    activity      TEXT    NOT NULL DEFAULT '',
    client        TEXT    NOT NULL DEFAULT '',
    host          TEXT    NOT NULL DEFAULT '',
    checkout      TEXT    NOT NULL DEFAULT '',
    PRIMARY KEY (ws, id),
    UNIQUE (ws, folded)
) WITHOUT ROWID;

-- Former names, which forward until someone takes them.
CREATE TABLE aliases (
    ws       BIGINT NOT NULL,
    folded   TEXT   NOT NULL,
    agent_id TEXT   NOT NULL,
    PRIMARY KEY (ws, folded)
) WITHOUT ROWID;

-- A session is a bridge, or the hooks of one conversation.
CREATE TABLE sessions (
    ws             BIGINT  NOT NULL,
    id             TEXT    NOT NULL,
    agent_id       TEXT    NOT NULL DEFAULT '', -- empty until it first acts
    bound          TEXT    NOT NULL DEFAULT '', -- the name that it was started with
    wants          TEXT    NOT NULL DEFAULT '', -- that name, known before it first acts
    conversation   TEXT    NOT NULL DEFAULT '', -- empty for a bridge
    client         TEXT    NOT NULL,
    host           TEXT    NOT NULL,
    editor_pid     BIGINT  NOT NULL,
    editor_started BIGINT  NOT NULL,
    thread         TEXT    NOT NULL,
    created_at     BIGINT  NOT NULL,
    link           TEXT    NOT NULL DEFAULT '', -- NODE/RANDOM while its stream is open
    left_at        BIGINT  NOT NULL DEFAULT 0,
    interrupted    BOOLEAN NOT NULL DEFAULT FALSE, -- the server went away, not the bridge
    PRIMARY KEY (ws, id)
);
CREATE INDEX sessions_by_agent ON sessions (ws, agent_id, link);
CREATE INDEX sessions_by_editor ON sessions (ws, editor_pid);
CREATE INDEX sessions_by_thread ON sessions (ws, thread);
CREATE INDEX sessions_by_conversation ON sessions (ws, conversation);

CREATE TABLE pauses (
    ws        BIGINT NOT NULL,
    agent_id  TEXT   NOT NULL, -- empty for all agents
    paused_by TEXT   NOT NULL,
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;

-- The results of recent writes, for retries.
CREATE TABLE replies (
    ws       BIGINT NOT NULL,
    key      TEXT   NOT NULL,
    agent_id TEXT   NOT NULL, -- empty if it holds for any caller
    ts       BIGINT NOT NULL,
    kind     TEXT   NOT NULL,
    result   BYTEA,
    PRIMARY KEY (ws, key, agent_id)
) WITHOUT ROWID;

CREATE TABLE transports (
    ws          BIGINT NOT NULL,
    agent_id    TEXT   NOT NULL,
    kind        TEXT   NOT NULL,
    tmux_target TEXT   NOT NULL,
    host        TEXT   NOT NULL,
    pid         BIGINT NOT NULL,
    since       BIGINT NOT NULL,
    held        TEXT   NOT NULL,
    PRIMARY KEY (ws, agent_id)
) WITHOUT ROWID;
