CREATE TABLE refs (
    account TEXT NOT NULL,
    ref TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    origin TEXT NOT NULL,
    outline TEXT NOT NULL,
    payload BYTEA NOT NULL,
    trail BYTEA NOT NULL,
    PRIMARY KEY (account, ref)
);
CREATE INDEX refs_by_expiry ON refs (expires);
CREATE INDEX refs_with_data ON refs (expires) WHERE length(payload) > 0;
CREATE TABLE deliverables (
    ref TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    type TEXT NOT NULL,
    title TEXT NOT NULL,
    summary TEXT NOT NULL,
    searched TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    sources TEXT NOT NULL,
    trail BYTEA NOT NULL,
    bytes BIGINT NOT NULL,
    payload BYTEA NOT NULL
);
CREATE INDEX deliverables_by_account ON deliverables (account, created);
-- The data that a deliverable's chain starts from.
CREATE TABLE deliverable_inputs (
    deliverable TEXT NOT NULL,
    ref TEXT NOT NULL,
    payload BYTEA NOT NULL,
    PRIMARY KEY (deliverable, ref)
);
CREATE INDEX deliverable_inputs_by_ref ON deliverable_inputs (ref);
CREATE TABLE shares (
    deliverable TEXT NOT NULL,
    receiver TEXT NOT NULL,
    resolution TEXT NOT NULL,
    shape TEXT NOT NULL,
    PRIMARY KEY (deliverable, receiver)
);
CREATE INDEX shares_by_receiver ON shares (receiver);
CREATE TABLE real_values (
    account TEXT NOT NULL,
    integration TEXT NOT NULL,
    placeholder TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    seen DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, integration, placeholder)
);
CREATE INDEX real_values_by_age ON real_values (seen);
