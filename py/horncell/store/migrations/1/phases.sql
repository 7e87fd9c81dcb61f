CREATE TABLE phases (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    kind TEXT NOT NULL,
    environment TEXT NOT NULL,
    status TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    ends DOUBLE PRECISION NOT NULL, -- Its horizon, until it has ended.
    report BYTEA NOT NULL
);
CREATE INDEX phases_by_account ON phases (account, started);
