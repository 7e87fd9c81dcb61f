-- A finished turn. Its trail is JSON, and holds what the next turn of its session goes on from.
CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    session TEXT NOT NULL,
    status TEXT NOT NULL,
    tier TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    trail BYTEA NOT NULL
);
CREATE INDEX turns_by_account ON turns (account, created);
CREATE INDEX turns_by_session ON turns (account, session, created);
CREATE INDEX turns_by_age ON turns (created);
