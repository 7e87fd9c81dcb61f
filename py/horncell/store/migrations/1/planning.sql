-- The field names and kinds seen in a tool's results, by the hash of its contract. A cache, with no values.
CREATE TABLE shapes (
    mesh TEXT NOT NULL,
    tool TEXT NOT NULL,
    contract TEXT NOT NULL,
    shape TEXT NOT NULL,
    PRIMARY KEY (mesh, tool)
);
CREATE TABLE guides (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    mesh TEXT NOT NULL,
    version BIGINT NOT NULL,
    state TEXT NOT NULL,
    used_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX guides_by_use ON guides (used_at);
