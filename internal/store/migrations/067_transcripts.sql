-- The conversations on this machine whose hooks were seen, and how far their transcripts have been counted.
CREATE TABLE local_transcripts (
    ws          BIGINT NOT NULL,
    id          TEXT   NOT NULL,
    first_seen  BIGINT NOT NULL,
    last_seen   BIGINT NOT NULL,
    watch_until BIGINT NOT NULL, -- until when its transcripts are looked at
    batch       BIGINT NOT NULL DEFAULT 0, -- the number of the last report with news of it, or -1 if the bus has lost that
    seen        TEXT   NOT NULL, -- JSON: what the hooks have said
    progress    TEXT   NOT NULL, -- JSON: what the bus has been told
    PRIMARY KEY (ws, id)
);

CREATE INDEX local_transcripts_watched ON local_transcripts (ws, watch_until);
CREATE INDEX local_transcripts_by_batch ON local_transcripts (ws, batch);
