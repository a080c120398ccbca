CREATE TABLE search_index (
    ws    BIGINT   NOT NULL,
    seq   BIGINT   NOT NULL,
    words TSVECTOR NOT NULL,
    PRIMARY KEY (ws, seq)
);
CREATE INDEX search_index_by_word ON search_index USING GIN (words);

-- How far the index has got.
CREATE TABLE search_marks (
    ws  BIGINT PRIMARY KEY,
    seq BIGINT NOT NULL
);
