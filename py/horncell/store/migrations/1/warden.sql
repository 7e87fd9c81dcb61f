-- The clients that have read flagged content. `credential` is empty for local tokens.
CREATE TABLE flags (
    account TEXT NOT NULL,
    credential TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    cause TEXT NOT NULL,
    PRIMARY KEY (account, credential)
);
-- Each upstream tool's definition as it was first seen or last accepted; `vetted` once the operator has.
CREATE TABLE contracts (
    mesh TEXT NOT NULL,
    tool TEXT NOT NULL,
    definition BYTEA NOT NULL,
    vetted BIGINT NOT NULL,
    PRIMARY KEY (mesh, tool)
);
