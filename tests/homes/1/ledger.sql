BEGIN TRANSACTION;
CREATE TABLE commits (count BIGINT NOT NULL);
INSERT INTO "commits" VALUES(0);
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
    last_success BIGINT, blocked TEXT, next_fire BIGINT, cost BIGINT NOT NULL DEFAULT 0, alerted INTEGER NOT NULL DEFAULT 0, expecting_since BIGINT,
    PRIMARY KEY (schedule_id, queue)
);
INSERT INTO "cursors" VALUES('ontick.service.demo','twice','every|1000|UTC|0','UTC',1798748673000,1798748675000,0,'finished',0,'',1798748675000,2,2,0,2,0,0,1798748675001,NULL,NULL,0,0,NULL);
INSERT INTO "cursors" VALUES('ontick.service.demo','failing','every|1000|UTC|0','UTC',1798748673000,1798748674000,0,'finished',0,'',1798748674000,1,1,0,0,1,1,NULL,NULL,NULL,0,0,NULL);
INSERT INTO "cursors" VALUES('ontick.service.demo','report','cron|0 30 2 * * 1-5|Europe/Berlin|0','Europe/Berlin',1798748674000,1798748673534,4611686018427387904,'live',0,'',0,0,0,0,1,0,0,1798748677894,NULL,NULL,0,0,NULL);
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
CREATE TABLE graphs (
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    text TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    PRIMARY KEY (queue, name, version)
);
INSERT INTO "graphs" VALUES('ontick.service.demo','report',1,'{"steps": [{"id": "first", "run": "echo one"}, {"id": "second", "needs": ["first"], "run": "echo two"}]}
',1798748672269);
CREATE TABLE handlers (
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    event TEXT NOT NULL,
    schedule_id TEXT,
    tag TEXT,
    workflow TEXT NOT NULL,
    job TEXT NOT NULL,
    PRIMARY KEY (queue, name)
);
INSERT INTO "handlers" VALUES('ontick.service.demo','after','run.failed',NULL,NULL,'','{"command":"true"}');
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
INSERT INTO "history" VALUES(1,'ontick.service.demo','failing',1798748674000,1798748674000,1,'fired',NULL,1798748674000,'9302e490c987e6a3',NULL,0);
INSERT INTO "history" VALUES(2,'ontick.service.demo','twice',1798748674000,1798748674000,1,'fired',NULL,1798748674000,'d028fc869376d716',NULL,0);
INSERT INTO "history" VALUES(3,'ontick.service.demo','twice',1798748675000,1798748675000,1,'fired',NULL,1798748675000,'0ab4042178011a14',NULL,0);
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
, alerted INTEGER NOT NULL DEFAULT 0, proposal TEXT);
INSERT INTO "inbox" VALUES(1,'624dc07f63613363','ontick.service.demo','failing','failed','Its last run failed: exit code 3.',1798748674004,NULL,NULL,NULL,'9302e490c987e6a3',NULL,NULL,1,NULL);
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
CREATE TABLE marks (
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    value BIGINT NOT NULL,
    PRIMARY KEY (queue, name)
);
CREATE TABLE migrations (version INTEGER PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
INSERT INTO "migrations" VALUES(5);
INSERT INTO "migrations" VALUES(6);
INSERT INTO "migrations" VALUES(7);
CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    target TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    tries INTEGER NOT NULL,
    not_before BIGINT NOT NULL
);
CREATE TABLE receipts (
    queue TEXT NOT NULL,
    request_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    run_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (queue, request_key)
);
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
, failures INTEGER NOT NULL DEFAULT 0, resumes_from INTEGER NOT NULL DEFAULT 1, retried_at BIGINT, cost BIGINT NOT NULL DEFAULT 0, concurrency_group TEXT, throttle_group TEXT, admitted_at BIGINT, requires TEXT NOT NULL DEFAULT '', handler TEXT, home TEXT);
INSERT INTO "runs" VALUES(1,'9302e490c987e6a3','ontick.service.demo','failing','exit 3','{"command":"exit 3"}','
schedule:failing
','schedule',1798748674000,'failed','exit code 3',1798748674000,1,NULL,0,0,NULL,'1350256c536dc51e',NULL,1,1798748674002,1798748674004,3,0,1,NULL,0,NULL,NULL,NULL,'',NULL,NULL);
INSERT INTO "runs" VALUES(2,'d028fc869376d716','ontick.service.demo','twice','echo "tick $ONTICK_TICK"','{"command":"echo \"tick $ONTICK_TICK\""}','
schedule:twice
','schedule',1798748674000,'succeeded',NULL,1798748674000,1,NULL,0,0,NULL,'1350256c536dc51e',NULL,1,1798748674002,1798748674004,0,0,1,NULL,0,NULL,NULL,NULL,'',NULL,NULL);
INSERT INTO "runs" VALUES(3,'2cbaeb83894cd6a6','ontick.service.demo',NULL,'true','{"command":"true","input":{"event":"run.failed","run_id":"9302e490c987e6a3","schedule_id":"failing","workflow":"exit 3","status":"failed","reason":"exit code 3","exit_code":3}}','
handler:after
trigger:handler
','handler',1798748674008,'succeeded',NULL,NULL,0,NULL,0,0,NULL,'1350256c536dc51e',NULL,1,1798748674010,1798748674012,0,0,1,NULL,0,NULL,NULL,NULL,'','after',NULL);
INSERT INTO "runs" VALUES(4,'0ab4042178011a14','ontick.service.demo','twice','echo "tick $ONTICK_TICK"','{"command":"echo \"tick $ONTICK_TICK\""}','
schedule:twice
','schedule',1798748675000,'succeeded',NULL,1798748675000,2,NULL,0,0,NULL,'1350256c536dc51e',NULL,1,1798748675001,1798748675003,0,0,1,NULL,0,NULL,NULL,NULL,'',NULL,NULL);
INSERT INTO "runs" VALUES(5,'f591273a1c1f4c64','ontick.service.demo','report','report','{"graph":"report@1","input":{"day":"monday"}}','
schedule:report
trigger:manual
','manual',1798748677818,'succeeded',NULL,NULL,0,NULL,0,0,NULL,'1350256c536dc51e',NULL,1,1798748677894,1798748677899,0,0,1,NULL,0,NULL,NULL,NULL,'',NULL,NULL);
CREATE TABLE secret_names (
    queue TEXT NOT NULL,
    name TEXT NOT NULL PRIMARY KEY,
    set_at BIGINT NOT NULL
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
CREATE TABLE steps (
    queue TEXT NOT NULL,
    run_id TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    status TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    exit_code INTEGER, reason TEXT, tries INTEGER NOT NULL DEFAULT 1, data TEXT,
    PRIMARY KEY (run_id, attempt, position)
);
INSERT INTO "steps" VALUES('ontick.service.demo','d028fc869376d716',1,0,'command','succeeded',1798748674002,1798748674003,0,NULL,1,NULL);
INSERT INTO "steps" VALUES('ontick.service.demo','9302e490c987e6a3',1,0,'command','failed',1798748674002,1798748674003,3,'exit code 3',1,NULL);
INSERT INTO "steps" VALUES('ontick.service.demo','2cbaeb83894cd6a6',1,0,'command','succeeded',1798748674010,1798748674011,0,NULL,1,NULL);
INSERT INTO "steps" VALUES('ontick.service.demo','0ab4042178011a14',1,0,'command','succeeded',1798748675001,1798748675002,0,NULL,1,NULL);
INSERT INTO "steps" VALUES('ontick.service.demo','f591273a1c1f4c64',1,0,'first','succeeded',1798748677894,1798748677896,0,NULL,1,'{"outputs": {}, "output": "one"}');
INSERT INTO "steps" VALUES('ontick.service.demo','f591273a1c1f4c64',1,1,'second','succeeded',1798748677897,1798748677898,0,NULL,1,'{"outputs": {}, "output": "two"}');
CREATE TABLE trust (
    queue TEXT NOT NULL,
    repository TEXT NOT NULL,
    subfolder TEXT NOT NULL,
    sha TEXT NOT NULL,
    approved_at BIGINT NOT NULL,
    PRIMARY KEY (queue, repository, subfolder, sha)
);
INSERT INTO "trust" VALUES('ontick.service.demo','example.com/team/flows','daily','abababababababababababababababababababab',1798747200000);
CREATE TABLE upstreams (
    queue TEXT NOT NULL,
    repository TEXT NOT NULL,
    checked_at BIGINT NOT NULL,
    failures INTEGER NOT NULL,
    error TEXT,
    PRIMARY KEY (queue, repository)
);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    queue TEXT NOT NULL,
    role TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    boot TEXT NOT NULL,
    started_at BIGINT NOT NULL
, capabilities TEXT NOT NULL DEFAULT '');
CREATE INDEX history_by_schedule ON history (schedule_id, seq);
CREATE UNIQUE INDEX history_fires_once ON history (schedule_id, last_slot, queue) WHERE outcome = 'fired';
CREATE INDEX history_waiting ON history (queue, schedule_id, seq) WHERE outcome = 'waiting';
CREATE INDEX runs_by_schedule ON runs (schedule_id, seq);
CREATE INDEX runs_in_flight ON runs (queue, schedule_id) WHERE finished_at IS NULL;
CREATE INDEX runs_queued ON runs (queue, not_before, seq) WHERE finished_at IS NULL AND worker IS NULL;
CREATE INDEX runs_taken ON runs (queue, worker) WHERE finished_at IS NULL AND worker IS NOT NULL;
CREATE INDEX runs_in_lane ON runs (lane, seq) WHERE finished_at IS NULL AND lane IS NOT NULL;
CREATE UNIQUE INDEX inbox_one_open_for_a_cause ON inbox (queue, schedule_id, cause) WHERE closed_at IS NULL;
CREATE INDEX inbox_refused ON inbox (queue, schedule_id) WHERE resolution IN ('declined', 'kept');
CREATE INDEX runs_in_group ON runs (queue, concurrency_group, seq)
    WHERE finished_at IS NULL AND concurrency_group IS NOT NULL;
CREATE INDEX runs_throttled ON runs (queue, throttle_group, admitted_at) WHERE throttle_group IS NOT NULL;
CREATE INDEX runs_requiring ON runs (queue, requires) WHERE finished_at IS NULL AND requires <> '';
CREATE INDEX inbox_unalerted ON inbox (queue) WHERE closed_at IS NULL AND alerted = 0;
CREATE INDEX outbox_by_target ON outbox (queue, target, seq);
COMMIT;
