CREATE TABLE workspaces (
    id   BIGINT PRIMARY KEY,
    name TEXT   NOT NULL UNIQUE,
    seq  BIGINT NOT NULL -- the last place taken in the workspace's order
) WITHOUT ROWID;
