CREATE TABLE masking (
    ws      BIGINT  NOT NULL PRIMARY KEY,
    enabled BOOLEAN NOT NULL,
    secret  BYTEA   NOT NULL -- kept while masking is off, so that pseudonyms stay the same
);
