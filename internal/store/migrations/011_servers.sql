-- What the user allowed to run. A seal is a hash of the other columns.
CREATE TABLE trust (
    ws         BIGINT NOT NULL,
    seal       TEXT   NOT NULL,
    kind       TEXT   NOT NULL,
    name       TEXT   NOT NULL,
    repository TEXT   NOT NULL,
    entry      TEXT   NOT NULL,
    scripts    TEXT   NOT NULL, -- a JSON object: path to hash
    granted_at BIGINT NOT NULL,
    PRIMARY KEY (ws, seal)
);

-- The last tool set of each trusted server, so that a stopped one keeps its hash.
CREATE TABLE server_tools (
    ws       BIGINT NOT NULL,
    seal     TEXT   NOT NULL,
    checkout TEXT   NOT NULL,
    tools    TEXT   NOT NULL, -- a JSON array of definitions
    PRIMARY KEY (ws, seal, checkout)
);

-- The definitions that agents may call. A tool can have several, since
-- worktrees may run different versions of one server.
CREATE TABLE server_accepted (
    ws          BIGINT NOT NULL,
    seal        TEXT   NOT NULL,
    hash        TEXT   NOT NULL,
    tool        TEXT   NOT NULL,
    definition  TEXT   NOT NULL,
    accepted_at BIGINT NOT NULL,
    PRIMARY KEY (ws, seal, hash)
);

CREATE TABLE server_calls (
    ws             BIGINT NOT NULL,
    id             BIGINT NOT NULL,
    at             BIGINT NOT NULL,
    agent          TEXT   NOT NULL,
    checkout       TEXT   NOT NULL,
    server         TEXT   NOT NULL,
    tool           TEXT   NOT NULL,
    outcome        TEXT   NOT NULL,
    duration_ms    BIGINT NOT NULL,
    tool_hash      TEXT   NOT NULL,
    arguments_hash TEXT   NOT NULL,
    result_hash    TEXT   NOT NULL,
    PRIMARY KEY (ws, id)
);
