CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    trigger TEXT NOT NULL,
    happened_at BIGINT NOT NULL,
    subject TEXT NOT NULL,
    after_run_id TEXT,
    body TEXT NOT NULL DEFAULT ''
);
ALTER TABLE runs ADD COLUMN event_id BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_by_event ON runs (event_id) WHERE event_id > 0;
ALTER TABLE history ADD COLUMN event_id BIGINT NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX history_by_event ON history (event_id) WHERE event_id > 0;
CREATE INDEX history_waiting_events ON history (queue, schedule_id, seq) WHERE outcome = 'waiting' AND event_id > 0;
DROP INDEX history_waiting;
CREATE INDEX history_waiting ON history (queue, schedule_id, seq) WHERE outcome = 'waiting' AND event_id = 0;
DROP INDEX history_fires_once;
CREATE UNIQUE INDEX history_fires_once ON history (schedule_id, last_slot, queue) WHERE outcome = 'fired' AND event_id = 0;
