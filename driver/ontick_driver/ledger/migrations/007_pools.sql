ALTER TABLE runs ADD COLUMN home TEXT;

CREATE TABLE declarations (
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    home TEXT NOT NULL,
    host TEXT NOT NULL,
    zone TEXT NOT NULL,
    file TEXT NOT NULL,
    content TEXT,
    header TEXT,
    problem TEXT,
    fix TEXT,
    rank BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (schedule_id, home)
);

CREATE TABLE dispatches (
    run_id TEXT PRIMARY KEY,
    job_id BIGINT NOT NULL,
    route TEXT NOT NULL
);

CREATE TABLE leases (
    worker TEXT PRIMARY KEY,
    heartbeat_id BIGINT NOT NULL,
    length BIGINT NOT NULL
);

CREATE TABLE log_chunks (
    run_id TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    part INTEGER NOT NULL,
    start BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (run_id, attempt, part, start)
);

CREATE TABLE commits (count BIGINT NOT NULL);
INSERT INTO commits VALUES (0);
