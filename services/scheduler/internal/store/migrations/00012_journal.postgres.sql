-- A writer only inserts, so that it waits for no other. A row is given its place in the order after it has been
-- committed: arrivals commit out of order on PostgreSQL, and a reader who followed them would skip some.

-- +goose Up
CREATE TABLE audit (
    arrival     BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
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
    arrival    BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    place      BIGINT,
    event_time BIGINT NOT NULL,
    body       BYTEA NOT NULL
);
CREATE INDEX events_in_order ON events (place, arrival);
CREATE INDEX events_by_age ON events (event_time);

-- +goose StatementBegin
CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'the audit trail is append-only'; END $$;
-- +goose StatementEnd

CREATE TRIGGER audit_keeps_rows BEFORE DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_audit_change();

CREATE TRIGGER audit_keeps_values BEFORE UPDATE ON audit FOR EACH ROW
WHEN (OLD.place IS NOT NULL
    OR (NEW.arrival, NEW.id, NEW.action_time, NEW.actor, NEW.action, NEW.subject, NEW.run_id, NEW.detail, NEW.outcome)
    IS DISTINCT FROM (OLD.arrival, OLD.id, OLD.action_time, OLD.actor, OLD.action, OLD.subject, OLD.run_id, OLD.detail, OLD.outcome))
EXECUTE FUNCTION refuse_audit_change();

CREATE TRIGGER audit_only_appends BEFORE INSERT ON audit FOR EACH ROW
WHEN (NEW.place IS NOT NULL) EXECUTE FUNCTION refuse_audit_change();
