-- +goose Up
CREATE TABLE health_points (
    owner     TEXT NOT NULL,
    scan_time BIGINT NOT NULL,
    score     BIGINT NOT NULL,
    digest    BIGINT NOT NULL,
    -- How many thinnings the point has outlived.
    tier      BIGINT NOT NULL DEFAULT 0,
    view      BYTEA NOT NULL,
    PRIMARY KEY (owner, scan_time)
);
CREATE INDEX health_points_by_age ON health_points (tier, scan_time);

CREATE INDEX runs_by_end ON runs (end_time) WHERE end_time IS NOT NULL;
CREATE INDEX runs_by_name_and_end ON runs (table_name, end_time) WHERE end_time IS NOT NULL;
