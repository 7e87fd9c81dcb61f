-- An account with no balance is unlimited.
CREATE TABLE accounts (name TEXT PRIMARY KEY, balance BIGINT, spent BIGINT NOT NULL DEFAULT 0);
CREATE TABLE tokens (
    hash BYTEA PRIMARY KEY,
    account TEXT NOT NULL,
    operator BIGINT NOT NULL,
    elicit BIGINT NOT NULL,
    server TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
);
