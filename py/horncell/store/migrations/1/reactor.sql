CREATE TABLE endpoints (
    account TEXT NOT NULL,
    slug TEXT NOT NULL,
    contract BYTEA NOT NULL,
    PRIMARY KEY (account, slug)
);
