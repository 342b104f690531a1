ALTER TABLE cursors ADD COLUMN blocked TEXT;

CREATE TABLE trust (
    queue TEXT NOT NULL,
    repository TEXT NOT NULL,
    subfolder TEXT NOT NULL,
    sha TEXT NOT NULL,
    approved_at BIGINT NOT NULL,
    PRIMARY KEY (queue, repository, subfolder, sha)
);

CREATE TABLE upstreams (
    queue TEXT NOT NULL,
    repository TEXT NOT NULL,
    checked_at BIGINT NOT NULL,
    failures INTEGER NOT NULL,
    error TEXT,
    PRIMARY KEY (queue, repository)
);

CREATE TABLE sightings (
    queue TEXT NOT NULL,
    repository TEXT NOT NULL,
    ref TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    sha TEXT,
    error TEXT,
    PRIMARY KEY (queue, repository, ref)
);

CREATE TABLE inbox (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    cause TEXT NOT NULL,
    summary TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    source TEXT,
    old_sha TEXT,
    new_sha TEXT,
    run_id TEXT,
    closed_at BIGINT,
    resolution TEXT
);
CREATE UNIQUE INDEX inbox_one_open_for_a_cause ON inbox (queue, schedule_id, cause) WHERE closed_at IS NULL;
CREATE INDEX inbox_refused ON inbox (queue, schedule_id) WHERE resolution IN ('declined', 'kept');

CREATE TABLE secret_names (
    queue TEXT NOT NULL,
    name TEXT NOT NULL PRIMARY KEY,
    set_at BIGINT NOT NULL
);
