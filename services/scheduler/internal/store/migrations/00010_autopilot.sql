-- +goose Up
-- NULL from when a scan is sent until it is answered or the table is woken.
ALTER TABLE tables ADD COLUMN scan_due_time BIGINT DEFAULT 0;
-- From when the table's triggers want looking at. It stays while the table waits for its turn, and so gives its age.
ALTER TABLE tables ADD COLUMN review_time BIGINT;
-- Counts changes, so that a review can tell whether it has been overtaken.
ALTER TABLE tables ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
-- JSON.
ALTER TABLE tables ADD COLUMN record BYTEA;
-- The status that events last told of, and when they last told of a critical one.
ALTER TABLE tables ADD COLUMN told_status BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tables ADD COLUMN alarm_time BIGINT;
UPDATE tables SET told_status = status;
CREATE INDEX tables_to_scan ON tables (scan_due_time) WHERE scan_due_time IS NOT NULL;
CREATE INDEX tables_to_review ON tables (review_time) WHERE review_time IS NOT NULL;

-- Whether the catalog has ever been listed in full.
ALTER TABLE catalogs ADD COLUMN listed BOOLEAN NOT NULL DEFAULT FALSE;

-- The bytes that a run is expected to rewrite, and once it has ended those that it did.
CREATE TABLE spending (
    run_id     TEXT PRIMARY KEY,
    catalog    TEXT NOT NULL,
    bytes      BIGINT NOT NULL,
    spend_time BIGINT NOT NULL
);
CREATE INDEX spending_by_age ON spending (spend_time);

-- One row, to lock while a run is weighed against the limits.
CREATE TABLE admission (
    id BIGINT PRIMARY KEY
);
INSERT INTO admission (id) VALUES (1);
