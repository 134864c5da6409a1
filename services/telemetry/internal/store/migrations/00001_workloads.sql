-- +goose Up

-- One row for each table and UTC day, so that a workload ages a day at a time.
CREATE TABLE telemetry_workloads (
    table_name TEXT   NOT NULL,
    day        BIGINT NOT NULL, -- since 1970
    summary    BYTEA,           -- a serac.v1.Workload
    PRIMARY KEY (table_name, day)
);

-- The scans that have been counted.
CREATE TABLE telemetry_scans (
    digest       TEXT   PRIMARY KEY, -- of the table, the engine and the query id
    arrival_time BIGINT NOT NULL     -- in microseconds since 1970
);

CREATE INDEX telemetry_scans_by_arrival ON telemetry_scans (arrival_time);
