CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    credential TEXT NOT NULL,
    terms BYTEA NOT NULL,
    due DOUBLE PRECISION,
    namespace TEXT,
    seen BIGINT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    fires BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    numbered BIGINT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    updated DOUBLE PRECISION,
    ready DOUBLE PRECISION -- Since when it has a firing that may start.
);
CREATE INDEX schedules_by_account ON schedules (account, status);
CREATE INDEX schedules_by_due ON schedules (status, due);
CREATE INDEX schedules_by_cell ON schedules (account, namespace, status) WHERE namespace IS NOT NULL;
CREATE INDEX schedules_ready ON schedules (ready, account) WHERE ready IS NOT NULL;
CREATE TABLE firings (
    schedule TEXT NOT NULL,
    number BIGINT NOT NULL,
    due DOUBLE PRECISION NOT NULL,
    status TEXT NOT NULL,
    generation BIGINT NOT NULL,
    detail BYTEA NOT NULL,
    node TEXT,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION,
    task TEXT,
    run TEXT,
    PRIMARY KEY (schedule, number)
);
CREATE INDEX firings_by_status ON firings (status, schedule, number);
CREATE INDEX firings_by_end ON firings (schedule, ended);
-- The answers that a trigger's goal had when it was last proved.
CREATE TABLE trigger_answers (schedule TEXT PRIMARY KEY, digests BYTEA NOT NULL);
