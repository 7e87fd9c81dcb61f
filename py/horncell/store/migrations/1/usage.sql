-- The ledger summed by day (since 1970, UTC). `fetched` and `sent` are bytes; see accounting/usage.py.
CREATE TABLE usage (
    account TEXT NOT NULL,
    day BIGINT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    credits BIGINT NOT NULL,
    llm BIGINT NOT NULL,
    microseconds BIGINT NOT NULL,
    fetched BIGINT NOT NULL,
    sent BIGINT NOT NULL,
    PRIMARY KEY (account, day, server, tool)
);
CREATE INDEX usage_by_day ON usage (day);
CREATE TABLE log_entries (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    written DOUBLE PRECISION NOT NULL,
    level TEXT NOT NULL,
    searched TEXT NOT NULL,
    entry BYTEA NOT NULL
);
CREATE INDEX log_entries_by_account ON log_entries (account, written);
