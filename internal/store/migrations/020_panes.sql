-- The tmux panes of this machine into which agents' mail is typed.
CREATE TABLE panes (
    ws         BIGINT NOT NULL,
    agent      TEXT   NOT NULL, -- its id, which a rename keeps
    instance   TEXT   NOT NULL, -- tells the tmux server from a later one on its socket
    request    BYTEA  NOT NULL, -- the AttachPaneRequest, with the pane's id and no caller
    created_at BIGINT NOT NULL,
    PRIMARY KEY (ws, agent)
) WITHOUT ROWID;
