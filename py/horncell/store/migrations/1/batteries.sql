-- Where each cell pack was installed, and from what. The clauses themselves are in the cell, under a tag.
CREATE TABLE batteries (
    pack TEXT NOT NULL,
    owner TEXT NOT NULL,
    namespace TEXT NOT NULL,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (owner, namespace, pack)
);
CREATE INDEX batteries_by_pack ON batteries (pack);
