-- Each revision of a skill raises it.
ALTER TABLE skills ADD COLUMN version BIGINT NOT NULL DEFAULT 1;
