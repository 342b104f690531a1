ALTER TABLE runs ADD COLUMN held_by TEXT;
DROP INDEX runs_queued;
UPDATE runs SET held_by = 'backfill', not_before = 0 WHERE finished_at IS NULL AND not_before = 4611686018427387904;
UPDATE runs SET held_by = 'group', not_before = 0 WHERE finished_at IS NULL AND not_before = 4611686018427387903;
CREATE INDEX runs_queued ON runs (queue, not_before, seq)
    WHERE finished_at IS NULL AND worker IS NULL AND held_by IS NULL;

ALTER TABLE inbox ADD COLUMN secret_name TEXT;
UPDATE inbox SET cause = 'invalid_settings' WHERE cause = 'invalid' AND schedule_id LIKE 'settings/%';
UPDATE inbox SET cause = 'handler_failed' WHERE cause = 'failed' AND schedule_id LIKE 'handler/%';
UPDATE inbox SET cause = 'alert_undelivered' WHERE cause = 'failed' AND schedule_id = 'alerts/undelivered';
