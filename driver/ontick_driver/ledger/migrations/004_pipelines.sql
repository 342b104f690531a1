ALTER TABLE runs ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN resumes_from INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN retried_at BIGINT;
ALTER TABLE runs ADD COLUMN cost BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN concurrency_group TEXT;
ALTER TABLE runs ADD COLUMN throttle_group TEXT;
ALTER TABLE runs ADD COLUMN admitted_at BIGINT;
ALTER TABLE runs ADD COLUMN requires TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN handler TEXT;
CREATE INDEX runs_in_group ON runs (queue, concurrency_group, seq)
    WHERE finished_at IS NULL AND concurrency_group IS NOT NULL;
CREATE INDEX runs_throttled ON runs (queue, throttle_group, admitted_at) WHERE throttle_group IS NOT NULL;
CREATE INDEX runs_requiring ON runs (queue, requires) WHERE finished_at IS NULL AND requires <> '';

ALTER TABLE steps ADD COLUMN reason TEXT;
ALTER TABLE steps ADD COLUMN tries INTEGER NOT NULL DEFAULT 1;
ALTER TABLE steps ADD COLUMN data TEXT;

ALTER TABLE cursors ADD COLUMN cost BIGINT NOT NULL DEFAULT 0;

ALTER TABLE workers ADD COLUMN capabilities TEXT NOT NULL DEFAULT '';

CREATE TABLE graphs (
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    text TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    PRIMARY KEY (queue, name, version)
);

CREATE TABLE handlers (
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    event TEXT NOT NULL,
    schedule_id TEXT,
    tag TEXT,
    workflow TEXT NOT NULL,
    job TEXT NOT NULL,
    PRIMARY KEY (queue, name)
);
