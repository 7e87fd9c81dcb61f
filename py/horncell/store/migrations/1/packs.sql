-- The last good text of each of the operator's packs, so that a broken edit lifts no rule, even across a restart.
CREATE TABLE packs (path TEXT PRIMARY KEY, source TEXT NOT NULL);
