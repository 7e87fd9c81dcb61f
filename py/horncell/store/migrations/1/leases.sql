-- A lease runs in one process, its node. `escrowed` is 1 if its budget was taken from a balance.
CREATE TABLE leases (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    node TEXT NOT NULL,
    execution TEXT NOT NULL,
    definition TEXT NOT NULL,
    budget BIGINT NOT NULL,
    escrowed BIGINT NOT NULL,
    allowances TEXT NOT NULL,
    frames BIGINT NOT NULL,
    segments BIGINT NOT NULL,
    charged BIGINT NOT NULL,
    ended TEXT,
    certificate TEXT,
    expires DOUBLE PRECISION
);
CREATE INDEX leases_by_expiry ON leases (expires, account);
-- `hashes` is 32 bytes for each frame, and `digest` the SHA-256 of `receipt`.
CREATE TABLE lease_segments (
    lease TEXT NOT NULL,
    first_frame BIGINT NOT NULL,
    digest BYTEA NOT NULL,
    receipt BYTEA NOT NULL,
    hashes BYTEA NOT NULL,
    PRIMARY KEY (lease, first_frame)
);
