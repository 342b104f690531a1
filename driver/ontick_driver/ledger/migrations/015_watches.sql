CREATE TABLE watches (
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    globs TEXT NOT NULL,
    home TEXT,
    since_ns BIGINT NOT NULL,
    is_listed INTEGER NOT NULL,
    PRIMARY KEY (schedule_id, queue)
);
CREATE TABLE seen_files (
    watch_id TEXT NOT NULL,
    folder_key TEXT NOT NULL,
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    stamp TEXT NOT NULL,
    device TEXT NOT NULL,
    root TEXT NOT NULL,
    event_id BIGINT NOT NULL,
    out_of_sight_since BIGINT,
    PRIMARY KEY (watch_id, folder_key, name)
);
CREATE INDEX seen_files_out_of_sight ON seen_files (out_of_sight_since) WHERE out_of_sight_since IS NOT NULL;
ALTER TABLE events ADD COLUMN home TEXT;
