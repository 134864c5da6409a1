-- A match becomes a range of names, which needs them ordered by their bytes, as SQLite orders them.

-- +goose Up
ALTER TABLE tables ALTER COLUMN name TYPE TEXT COLLATE "C";
ALTER TABLE runs ALTER COLUMN table_name TYPE TEXT COLLATE "C";
