CREATE TABLE cursors (
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    timing TEXT NOT NULL,
    zone TEXT NOT NULL,
    anchor BIGINT NOT NULL,
    position BIGINT NOT NULL,
    paused_until BIGINT NOT NULL,
    standing TEXT NOT NULL,
    standing_since BIGINT NOT NULL,
    boot TEXT NOT NULL,
    newest_fired BIGINT NOT NULL,
    ticks BIGINT NOT NULL,
    fired BIGINT NOT NULL,
    skips_in_a_row BIGINT NOT NULL,
    succeeded BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    failures_in_a_row BIGINT NOT NULL,
    last_success BIGINT,
    PRIMARY KEY (schedule_id, queue)
);

CREATE TABLE history (
    seq INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    first_slot BIGINT NOT NULL,
    last_slot BIGINT NOT NULL,
    slots BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT,
    decided_at BIGINT NOT NULL,
    run_id TEXT,
    missed_first BIGINT,
    missed_count BIGINT NOT NULL
);
CREATE INDEX history_by_schedule ON history (schedule_id, seq);
CREATE UNIQUE INDEX history_fires_once ON history (schedule_id, last_slot, queue) WHERE outcome = 'fired';
CREATE INDEX history_waiting ON history (queue, schedule_id, seq) WHERE outcome = 'waiting';

CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    queue TEXT NOT NULL,
    schedule_id TEXT,
    workflow TEXT NOT NULL,
    job TEXT NOT NULL,
    tags TEXT NOT NULL,
    trigger TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    scheduled_for BIGINT,
    tick BIGINT NOT NULL,
    missed_first BIGINT,
    missed_count BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    lane TEXT,
    worker TEXT,
    stop TEXT,
    attempt INTEGER NOT NULL,
    started_at BIGINT,
    finished_at BIGINT,
    exit_code INTEGER
);
CREATE INDEX runs_by_schedule ON runs (schedule_id, seq);
CREATE INDEX runs_in_flight ON runs (queue, schedule_id) WHERE finished_at IS NULL;
CREATE INDEX runs_queued ON runs (queue, not_before, seq) WHERE finished_at IS NULL AND worker IS NULL;
CREATE INDEX runs_taken ON runs (queue, worker) WHERE finished_at IS NULL AND worker IS NOT NULL;
CREATE INDEX runs_in_lane ON runs (lane, seq) WHERE finished_at IS NULL AND lane IS NOT NULL;

CREATE TABLE steps (
    queue TEXT NOT NULL,
    run_id TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    status TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    exit_code INTEGER,
    PRIMARY KEY (run_id, attempt, position)
);

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    queue TEXT NOT NULL,
    role TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    boot TEXT NOT NULL,
    started_at BIGINT NOT NULL
);

CREATE TABLE marks (
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    value BIGINT NOT NULL,
    PRIMARY KEY (queue, name)
);
