-- A writer only inserts, so that it waits for no other. A row is given its place in the order after it has been
-- committed: arrivals commit out of order on PostgreSQL, and a reader who followed them would skip some.

-- +goose Up
CREATE TABLE audit (
    arrival     INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    place       BIGINT,
    action_time BIGINT NOT NULL,
    actor       TEXT NOT NULL,
    action      TEXT NOT NULL,
    subject     TEXT NOT NULL,
    run_id      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    outcome     TEXT NOT NULL
);
CREATE INDEX audit_in_order ON audit (place, arrival);

CREATE TABLE events (
    arrival    INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    place      BIGINT,
    event_time BIGINT NOT NULL,
    body       BYTEA NOT NULL
);
CREATE INDEX events_in_order ON events (place, arrival);
CREATE INDEX events_by_age ON events (event_time);

-- +goose StatementBegin
CREATE TRIGGER audit_keeps_rows BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER audit_keeps_values BEFORE UPDATE ON audit
WHEN OLD.place IS NOT NULL
    OR (NEW.arrival, NEW.id, NEW.action_time, NEW.actor, NEW.action, NEW.subject, NEW.run_id, NEW.detail, NEW.outcome)
    IS NOT (OLD.arrival, OLD.id, OLD.action_time, OLD.actor, OLD.action, OLD.subject, OLD.run_id, OLD.detail, OLD.outcome)
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
-- +goose StatementEnd

-- REPLACE deletes a row without firing the trigger above.
-- +goose StatementBegin
CREATE TRIGGER audit_only_appends BEFORE INSERT ON audit
WHEN NEW.place IS NOT NULL OR EXISTS (SELECT 1 FROM audit WHERE id = NEW.id OR arrival = NEW.arrival)
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
-- +goose StatementEnd
