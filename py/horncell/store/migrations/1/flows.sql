-- A run of a flow. While it is detached from its request, a repeat of that request, which has its key, joins it.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    key TEXT NOT NULL,
    skill TEXT NOT NULL,
    status TEXT NOT NULL,
    node TEXT NOT NULL,
    detached BIGINT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    updated DOUBLE PRECISION NOT NULL,
    certificate TEXT,
    graph BYTEA NOT NULL,
    request BYTEA,
    reply BYTEA
);
CREATE INDEX runs_by_account ON runs (account, created);
CREATE INDEX runs_open ON runs (status) WHERE status IN ('running', 'waiting');
CREATE INDEX runs_joinable ON runs (account, key) WHERE detached = 1 OR status = 'running';
-- A node that has left the state pending. Its output is kept until the run completes.
CREATE TABLE run_nodes (
    run TEXT NOT NULL,
    place BIGINT NOT NULL,
    task TEXT,
    record BYTEA NOT NULL,
    output BYTEA,
    PRIMARY KEY (run, place)
);
-- A skill has a name and no expiry; a plan's handle has the reverse.
CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    name TEXT,
    expires DOUBLE PRECISION,
    body BYTEA NOT NULL
);
CREATE UNIQUE INDEX skills_by_name ON skills (account, server, name) WHERE name IS NOT NULL;
CREATE INDEX skills_by_expiry ON skills (expires);
