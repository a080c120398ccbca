-- Without statistics, SQLite takes a workspace to hold about ten messages. For a range
-- of one stream it then walks the messages of all streams, in the order of the primary key.
-- These rows give it the shape of a large store, so that plans do not depend on the data.
-- Each has the number of rows, and then how many share each longer prefix of the index.
ANALYZE sqlite_schema; -- This creates the table.
DELETE FROM sqlite_stat1;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('messages', 'sqlite_autoindex_messages_1', '1000000 1000000 1'),
    ('messages', 'messages_by_stream', '1000000 1000000 1000 1 1'),
    ('messages', 'messages_by_id', '1000000 1000000 1'),
    ('messages', 'messages_by_thread', '100000 100000 10 1'),
    ('archived_messages', 'sqlite_autoindex_archived_messages_1', '1000000 1000000 1'),
    ('archived_messages', 'archived_messages_by_stream', '1000000 1000000 1000 1'),
    ('archived_messages', 'archived_messages_by_id', '1000000 1000000 1');
ANALYZE sqlite_schema; -- This loads it.
