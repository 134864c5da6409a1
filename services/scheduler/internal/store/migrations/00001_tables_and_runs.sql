-- Times are microseconds since 1970. BYTEA columns hold protobuf messages, unless a comment says otherwise.

-- +goose Up
CREATE TABLE catalogs (
    name    TEXT PRIMARY KEY,
    problem BYTEA
);

CREATE TABLE tables (
    name           TEXT PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    catalog        TEXT NOT NULL,
    uuid           TEXT NOT NULL DEFAULT '',
    status         BIGINT NOT NULL DEFAULT 0,
    view           BYTEA NOT NULL,
    fingerprint    TEXT NOT NULL DEFAULT '',
    scan_requested BIGINT NOT NULL DEFAULT 0,
    scan_answered  BIGINT NOT NULL DEFAULT 0,
    scan_send_time BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX tables_by_uuid ON tables (catalog, uuid);
CREATE INDEX tables_unanswered ON tables (scan_send_time) WHERE scan_answered < scan_requested;

-- The subject is a table's UUID, which outlives a rename, or else its name.
CREATE TABLE set_aside (
    catalog TEXT NOT NULL,
    subject TEXT NOT NULL,
    problem BYTEA NOT NULL,
    PRIMARY KEY (catalog, subject)
);

CREATE TABLE runs (
    id           TEXT PRIMARY KEY,
    table_name   TEXT NOT NULL,
    catalog      TEXT NOT NULL,
    table_uuid   TEXT NOT NULL,
    -- The table's name for as long as a real run lasts.
    locked_table TEXT UNIQUE,
    dry_run      BOOLEAN NOT NULL,
    one_shot     BOOLEAN NOT NULL,
    trace        TEXT NOT NULL,
    view         BYTEA NOT NULL,
    -- JSON.
    position     BYTEA NOT NULL,
    create_time  BIGINT NOT NULL,
    due_time     BIGINT,
    end_time     BIGINT,
    prune_time   BIGINT
);
CREATE INDEX runs_by_age ON runs (create_time, id);
CREATE INDEX runs_by_name ON runs (table_name);
CREATE INDEX runs_by_uuid ON runs (catalog, table_uuid);
CREATE INDEX runs_active ON runs (one_shot) WHERE end_time IS NULL;
CREATE INDEX runs_due ON runs (due_time) WHERE due_time IS NOT NULL;
CREATE INDEX runs_to_prune ON runs (prune_time) WHERE prune_time IS NOT NULL;

-- A step's long lists, kept apart so that a transition does not rewrite them.
CREATE TABLE run_details (
    run_id  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    ordinal BIGINT NOT NULL,
    body    BYTEA NOT NULL,
    PRIMARY KEY (run_id, ordinal)
);

CREATE TABLE tasks (
    id             TEXT PRIMARY KEY,
    run_id         TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind           BIGINT NOT NULL,
    state          TEXT NOT NULL,
    ordinal        BIGINT NOT NULL,
    unit           BIGINT NOT NULL,
    memory_bytes   BIGINT NOT NULL,
    bytes          BIGINT NOT NULL,
    due_time       BIGINT NOT NULL,
    epoch          BIGINT NOT NULL DEFAULT 0,
    reported_epoch BIGINT NOT NULL DEFAULT 0,
    failures       BIGINT NOT NULL DEFAULT 0,
    bytes_done     BIGINT NOT NULL DEFAULT 0,
    executor       TEXT NOT NULL DEFAULT ''
);
CREATE INDEX tasks_by_run ON tasks (run_id, state, ordinal);
CREATE INDEX tasks_by_unit ON tasks (run_id, unit);
CREATE INDEX tasks_due ON tasks (state, due_time);

-- The next three tables hold only the plan that a run is working on.
CREATE TABLE plans (
    run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    -- Opaque.
    header BYTEA
);

CREATE TABLE units (
    run_id      TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
    unit        BIGINT NOT NULL,
    state       TEXT NOT NULL,
    group_count BIGINT NOT NULL,
    unwritten   BIGINT NOT NULL,
    PRIMARY KEY (run_id, unit)
);
CREATE INDEX units_by_state ON units (run_id, state, unit);

CREATE TABLE file_groups (
    run_id  TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
    unit    BIGINT NOT NULL,
    ordinal BIGINT NOT NULL,
    report  BYTEA,
    body    BYTEA,
    PRIMARY KEY (run_id, unit, ordinal)
);
