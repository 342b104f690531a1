ALTER TABLE cursors ADD COLUMN alerted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cursors ADD COLUMN expecting_since BIGINT;

ALTER TABLE inbox ADD COLUMN alerted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX inbox_unalerted ON inbox (queue) WHERE closed_at IS NULL AND alerted = 0;

CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    target TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    tries INTEGER NOT NULL,
    not_before BIGINT NOT NULL
);
CREATE INDEX outbox_by_target ON outbox (queue, target, seq);
