-- What imports last brought of another bus's roster and rooms, so that a repeat
-- applies only what has changed there.
CREATE TABLE imported (
    ws    BIGINT NOT NULL,
    key   TEXT   NOT NULL,
    value TEXT   NOT NULL,
    PRIMARY KEY (ws, key)
) WITHOUT ROWID;
