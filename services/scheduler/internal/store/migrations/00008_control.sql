-- +goose Up
-- The first two repeat what the view says, for filters. They are 0 for a run that is older than they are.
ALTER TABLE runs ADD COLUMN state BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN trigger_kind BIGINT NOT NULL DEFAULT 0;
-- What locked_table would be, while the run awaits approval.
ALTER TABLE runs ADD COLUMN awaited_table TEXT;
-- A digest of the requester, the table and their key.
ALTER TABLE runs ADD COLUMN idempotency_key TEXT;
CREATE INDEX runs_by_state ON runs (state, create_time, id);
CREATE INDEX runs_awaiting ON runs (awaited_table) WHERE awaited_table IS NOT NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (idempotency_key) WHERE idempotency_key IS NOT NULL;

ALTER TABLE tasks ADD COLUMN pool TEXT NOT NULL DEFAULT 'default';

-- The groups of a plan that awaits approval or has it.
CREATE TABLE drafted_groups (
    run_id  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    step    BIGINT NOT NULL,
    ordinal BIGINT NOT NULL,
    body    BYTEA,
    PRIMARY KEY (run_id, step, ordinal)
);

CREATE TABLE pauses (
    pattern TEXT PRIMARY KEY,
    view    BYTEA NOT NULL
);

-- The commits of the last day, with those that may have landed.
CREATE TABLE commits (
    owner       TEXT NOT NULL,
    commit_time BIGINT NOT NULL
);
CREATE INDEX commits_by_owner ON commits (owner, commit_time);

ALTER TABLE switches ADD COLUMN kept_off BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE switches SET kept_off = TRUE WHERE NOT is_on AND COALESCE(configured, TRUE);
