-- +goose Up
-- Numbers that only rise, such as the last place that was given out or published.
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);

-- What webhooks have yet to get. A receiver is a hash of its URL.
CREATE TABLE deliveries (
    receiver TEXT NOT NULL,
    event_id TEXT NOT NULL REFERENCES events (id) ON DELETE CASCADE,
    place    BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    due_time BIGINT NOT NULL,
    PRIMARY KEY (event_id, receiver)
);
CREATE INDEX deliveries_due ON deliveries (receiver, due_time, place);

-- Random keys that replicas share.
CREATE TABLE shared_keys (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
