CREATE TABLE links (
    queue TEXT NOT NULL,
    follower_id TEXT NOT NULL,
    leader_id TEXT NOT NULL,
    has_succeeded INTEGER NOT NULL,
    PRIMARY KEY (queue, follower_id, leader_id)
);
CREATE INDEX links_by_leader ON links (queue, leader_id);
CREATE INDEX events_by_after_run ON events (after_run_id) WHERE after_run_id IS NOT NULL;
CREATE TABLE hooks (
    queue TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    id TEXT NOT NULL,
    token TEXT NOT NULL,
    hour_began_at BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    body_bytes BIGINT NOT NULL,
    PRIMARY KEY (queue, schedule_id)
);
