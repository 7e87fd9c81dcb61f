CREATE TABLE cells (
    account TEXT NOT NULL,
    namespace TEXT NOT NULL,
    version BIGINT NOT NULL,
    last_clause BIGINT NOT NULL,
    horizon BIGINT NOT NULL,  -- A view older than this version is loaded afresh.
    facts BIGINT NOT NULL,
    rules BIGINT NOT NULL,
    characters BIGINT NOT NULL,
    PRIMARY KEY (account, namespace)
);
CREATE TABLE cell_chunks (
    account TEXT NOT NULL,
    namespace TEXT NOT NULL,
    first_clause BIGINT NOT NULL,
    tag TEXT NOT NULL,
    certificate TEXT,
    clauses BIGINT NOT NULL,
    lines TEXT NOT NULL,
    digest TEXT,
    PRIMARY KEY (account, namespace, first_clause)
);
CREATE INDEX cell_chunks_by_tag ON cell_chunks (account, namespace, tag, first_clause);
CREATE INDEX cell_chunks_by_digest ON cell_chunks (account, namespace, digest, first_clause);
CREATE INDEX cell_chunks_by_certificate ON cell_chunks (certificate) WHERE certificate IS NOT NULL;
CREATE TABLE cell_removals (
    account TEXT NOT NULL,
    namespace TEXT NOT NULL,
    version BIGINT NOT NULL,
    lines TEXT NOT NULL,
    PRIMARY KEY (account, namespace, version)
);
