-- A call that outlives its request. While it has a key, repeats of the call join it.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    key TEXT,
    status TEXT NOT NULL,
    node TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    updated DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    collected BIGINT NOT NULL,
    request BYTEA NOT NULL,
    reply BYTEA,
    UNIQUE (account, key)
);
CREATE INDEX tasks_by_status ON tasks (status, expires);
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    mesh TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    terms BYTEA NOT NULL
);
