ALTER TABLE runs ADD COLUMN announced INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN last_failure TEXT;
ALTER TABLE runs ADD COLUMN tick_handler TEXT;
ALTER TABLE runs ADD COLUMN is_backfill INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN is_replaced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN when_state TEXT;
CREATE INDEX runs_unannounced ON runs (queue, seq) WHERE announced = 0;
CREATE INDEX runs_asking_first ON runs (queue, seq) WHERE finished_at IS NULL AND when_state = 'ask_first';

UPDATE runs SET is_backfill = 1 WHERE lane IS NOT NULL;
UPDATE runs SET last_failure = reason WHERE finished_at IS NULL AND failures > 0 AND status = 'queued';
UPDATE runs SET tick_handler = (
    SELECT MIN(name) FROM handlers WHERE event = 'schedule.tick' AND runs.tags <> replace(runs.tags, '
handler:' || name || '
', '')
) WHERE finished_at IS NULL AND schedule_id IS NOT NULL;

ALTER TABLE history ADD COLUMN detail TEXT;

ALTER TABLE cursors ADD COLUMN overruns BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cursors ADD COLUMN slots_since_result BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cursors ADD COLUMN no_result_since BIGINT NOT NULL DEFAULT 0;

CREATE TABLE past_slots (
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    first_slot BIGINT NOT NULL,
    last_slot BIGINT NOT NULL,
    step BIGINT NOT NULL,
    PRIMARY KEY (queue, schedule_id, first_slot, last_slot, step)
);
