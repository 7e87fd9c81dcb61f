-- The log is workspace_events. Each `state` is what the log folds to, written in the same transaction.
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    server TEXT NOT NULL,
    name TEXT NOT NULL,
    seq BIGINT NOT NULL,
    active BIGINT NOT NULL,
    state BYTEA NOT NULL,
    UNIQUE (account, name)
);
CREATE INDEX workspaces_active ON workspaces (id) WHERE active = 1;
CREATE TABLE workspace_members (account TEXT NOT NULL, workspace TEXT NOT NULL, PRIMARY KEY (account, workspace));
-- No index has the agent: in a long log, each commit would write a page of it for every agent.
CREATE TABLE workspace_events (
    workspace TEXT NOT NULL,
    seq BIGINT NOT NULL,
    agent TEXT NOT NULL,
    event BYTEA NOT NULL,
    PRIMARY KEY (workspace, seq)
);
CREATE TABLE workspace_agents (
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    state BYTEA NOT NULL,
    PRIMARY KEY (workspace, name)
);
CREATE TABLE workspace_tasks (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    seq BIGINT NOT NULL,
    status TEXT NOT NULL,
    state BYTEA NOT NULL
);
CREATE INDEX workspace_tasks_by_status ON workspace_tasks (workspace, status, seq);
-- Until when each external agent's last heartbeat holds. Only its lapse is an event.
CREATE TABLE workspace_beats (
    workspace TEXT NOT NULL,
    agent TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (workspace, agent)
);
-- Every agent's score or exclusion, for the event `seq`, as compressed JSON.
CREATE TABLE workspace_bids (
    workspace TEXT NOT NULL,
    seq BIGINT NOT NULL,
    bids BYTEA NOT NULL,
    PRIMARY KEY (workspace, seq)
);
