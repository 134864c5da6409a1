-- +goose Up
-- The run's pool, while no executor takes its tasks.
ALTER TABLE runs ADD COLUMN stalled_pool TEXT NOT NULL DEFAULT '';
-- Whether a file of the page may be one of a table's metadata files.
ALTER TABLE lot_pages ADD COLUMN has_metadata BOOLEAN NOT NULL DEFAULT TRUE;
