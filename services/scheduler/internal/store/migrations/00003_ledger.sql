-- An owner is a table's UUID, which outlives a rename, or else its name. Durations are microseconds.

-- +goose Up
CREATE TABLE lots (
    id               TEXT PRIMARY KEY,
    -- Orders the lots. Replicas may give two the same number.
    number           BIGINT NOT NULL,
    catalog          TEXT NOT NULL,
    owner            TEXT NOT NULL,
    table_name       TEXT NOT NULL,
    run_id           TEXT NOT NULL,
    reason           BIGINT NOT NULL,
    state            TEXT NOT NULL,
    create_time      BIGINT NOT NULL,
    commit_task      TEXT NOT NULL DEFAULT '',
    release_time     BIGINT,
    wait_period      BIGINT NOT NULL DEFAULT 0,
    trash_period     BIGINT NOT NULL DEFAULT 0,
    files            BIGINT NOT NULL DEFAULT 0,
    waiting_files    BIGINT NOT NULL DEFAULT 0,
    waiting_bytes    BIGINT NOT NULL DEFAULT 0,
    trashed_files    BIGINT NOT NULL DEFAULT 0,
    trashed_bytes    BIGINT NOT NULL DEFAULT 0,
    restored_files   BIGINT NOT NULL DEFAULT 0,
    first_trash_time BIGINT,
    last_trash_time  BIGINT,
    due_time         BIGINT,
    touched          BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX lots_in_order ON lots (number, id);
CREATE INDEX lots_by_owner ON lots (owner, state);
CREATE INDEX lots_by_name ON lots (table_name);
CREATE INDEX lots_by_run ON lots (run_id);
CREATE INDEX lots_by_state ON lots (state, due_time);

CREATE TABLE lot_evidence (
    lot_id TEXT PRIMARY KEY REFERENCES lots ON DELETE CASCADE,
    -- Opaque.
    body   BYTEA
);

-- A row holds a stretch of a lot's files. They are only ever dealt with in order and in batches, and a row for each
-- would cost more than deleting the file does.
CREATE TABLE lot_pages (
    lot_id           TEXT NOT NULL REFERENCES lots ON DELETE CASCADE,
    last_ordinal     BIGINT NOT NULL,
    -- A bit for each state that a file of the page has.
    states           BIGINT NOT NULL,
    first_trash_time BIGINT,
    taker            TEXT NOT NULL,
    body             BYTEA NOT NULL,
    PRIMARY KEY (lot_id, last_ordinal)
);
CREATE INDEX lot_pages_in_trash ON lot_pages (lot_id, first_trash_time) WHERE first_trash_time IS NOT NULL;

CREATE TABLE accounts (
    owner         TEXT PRIMARY KEY,
    sweep_time    BIGINT,
    orphan_files  BIGINT NOT NULL DEFAULT 0,
    orphan_bytes  BIGINT NOT NULL DEFAULT 0,
    deleted_files BIGINT NOT NULL DEFAULT 0,
    deleted_bytes BIGINT NOT NULL DEFAULT 0,
    -- No purge starts by itself before this.
    rest_time     BIGINT
);

-- The catalog is empty for the global value. A NULL is no value.
CREATE TABLE switches (
    name       BIGINT NOT NULL,
    catalog    TEXT NOT NULL,
    is_on      BOOLEAN,
    -- What the configuration said when it was last read.
    configured BOOLEAN,
    PRIMARY KEY (name, catalog)
);

CREATE TABLE dropped_tables (
    uuid         TEXT PRIMARY KEY,
    catalog      TEXT NOT NULL,
    name         TEXT NOT NULL,
    drop_time    BIGINT NOT NULL,
    view         BYTEA NOT NULL,
    measure_time BIGINT
);
CREATE INDEX dropped_tables_by_name ON dropped_tables (name, uuid);

DROP INDEX tables_by_uuid;
CREATE INDEX tables_by_uuid ON tables (uuid, catalog);

ALTER TABLE runs ADD COLUMN departed BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN unasked BOOLEAN NOT NULL DEFAULT FALSE;
