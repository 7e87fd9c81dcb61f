-- One row a call. Its status is started, ok, interrupted, or the code of its error.
CREATE TABLE executions (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    parent TEXT,
    effect TEXT NOT NULL,
    node TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    reserved BIGINT,
    status TEXT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    charged BIGINT NOT NULL,
    premium BIGINT NOT NULL,
    llm BIGINT NOT NULL
);
CREATE INDEX executions_by_account ON executions (account, started);
CREATE INDEX executions_under_way ON executions (node) WHERE status = 'started';
CREATE TABLE quota_uses (account TEXT NOT NULL, rule TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL);
CREATE INDEX quota_uses_by_rule ON quota_uses (account, rule, expires);
CREATE TABLE allowances (id TEXT PRIMARY KEY, remaining BIGINT NOT NULL, opened DOUBLE PRECISION NOT NULL);
