-- Embeddings, by the digests of the model and of the text. A cache: any row may be deleted.
CREATE TABLE vectors (
    model TEXT NOT NULL,
    digest TEXT NOT NULL,
    vector BYTEA NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (model, digest)
);
CREATE INDEX vectors_by_use ON vectors (used_at);
