-- The processes that use the store. Work that names any other node was left by one that died.
-- Only a server has a home.
CREATE TABLE nodes (id TEXT PRIMARY KEY, home TEXT NOT NULL, seen DOUBLE PRECISION NOT NULL);
-- The keys of a shared store's homes. Empty on SQLite.
CREATE TABLE secrets (name TEXT PRIMARY KEY, secret BYTEA NOT NULL);
