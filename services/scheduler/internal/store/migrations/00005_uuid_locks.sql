-- +goose Up
-- A row to lock while a UUID gains or loses a name.
CREATE TABLE uuids (
    uuid TEXT PRIMARY KEY
);
