-- The rowid is the workspace, shifted left by 40, plus the message's seq. The
-- words come split and folded, so the simplest tokenizer will do.
CREATE VIRTUAL TABLE search_index USING fts5 (words, tokenize = ascii, content = '', contentless_delete = 1, detail = none);

-- How far the index has got.
CREATE TABLE search_marks (
    ws  BIGINT PRIMARY KEY,
    seq BIGINT NOT NULL
) WITHOUT ROWID;
