ALTER TABLE inbox ADD COLUMN proposal TEXT;

CREATE TABLE receipts (
    queue TEXT NOT NULL,
    request_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    run_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (queue, request_key)
);
