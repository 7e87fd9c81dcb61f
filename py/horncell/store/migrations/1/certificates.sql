-- A certificate with no expiry is that of a rule or a skill which is still stored.
CREATE TABLE certificates (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    expires DOUBLE PRECISION,
    document BYTEA NOT NULL
);
CREATE INDEX certificates_by_expiry ON certificates (expires);
