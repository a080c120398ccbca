CREATE TABLE workspaces (
    id    BIGINT PRIMARY KEY,
    name  TEXT   NOT NULL UNIQUE,
    seq   BIGINT NOT NULL, -- the last place taken in the workspace's order
    epoch BIGINT NOT NULL DEFAULT 0 -- counts the changes of its steady tables
) WITHOUT ROWID;
