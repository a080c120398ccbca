-- What a trusted server last gave as its instructions. An editor asks for them at its
-- handshake, which can be before the server runs.
ALTER TABLE server_tools ADD COLUMN instructions TEXT NOT NULL DEFAULT '';
