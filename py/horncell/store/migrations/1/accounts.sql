-- An account with no balance is unlimited.
CREATE TABLE accounts (name TEXT PRIMARY KEY, balance BIGINT, spent BIGINT NOT NULL DEFAULT 0);
-- Credentials of every kind. The root is the token or OAuth client that one was got with, or else itself.
-- That of a workspace's agent has the agent's topic, and ends with the issuer: the root of who asked for it.
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    hash BYTEA NOT NULL UNIQUE,
    root TEXT NOT NULL,
    name TEXT NOT NULL,
    account TEXT NOT NULL,
    operator BIGINT NOT NULL,
    elicit BIGINT NOT NULL,
    server TEXT NOT NULL,
    agent TEXT NOT NULL,
    issuer TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
);
CREATE INDEX tokens_by_root ON tokens (root, kind, created);
CREATE INDEX tokens_by_agent ON tokens (agent);
