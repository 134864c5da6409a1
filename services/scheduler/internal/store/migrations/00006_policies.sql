-- +goose Up
CREATE TABLE policies (
    pattern TEXT PRIMARY KEY,
    -- Of two policies that are as specific, the later wins.
    ordinal BIGINT NOT NULL,
    view    BYTEA NOT NULL
);

-- One row, which every change of a policy locks.
CREATE TABLE policy_revision (
    revision BIGINT NOT NULL
);
INSERT INTO policy_revision (revision) VALUES (0);
