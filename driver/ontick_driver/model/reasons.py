"""Why a slot did not fire, as the ledger keeps it and as people read it."""

from enum import StrEnum


class Reason(StrEnum):
    OFFLINE = "offline"
    ASLEEP = "asleep"
    LATE = "late"
    LEDGER = "ledger_unavailable"
    INVALID = "invalid"
    DST_GAP = "dst_gap"
    CATCH_UP = "catch_up"
    OVERLAP = "overlap"
    ITS_TURN = "its_turn"
    QUEUE_FULL = "queue_full"
    WHEN = "when"
    WAIT_FOR = "wait_for"
    WINDOW = "window"
    CONCURRENCY = "concurrency"
    THROTTLED = "throttled"
    SUPERSEDED = "superseded"
    PAUSED = "paused"
    ALL_PAUSED = "all_paused"
    CONSENT_REQUIRED = "consent_required"
    UPSTREAM_MOVED = "upstream_moved"
    CHANGED = "changed"
    REMOVED = "removed"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    ALREADY_FIRED = "already_fired"
    CLOCK_REWOUND = "clock_rewound"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Reason.OFFLINE: "no driver was running",
    Reason.ASLEEP: "the machine slept, the driver was stopped, or the clock jumped ahead",
    Reason.LATE: "the driver was too busy to reach it in time",
    Reason.LEDGER: "the ledger could not be written",
    Reason.INVALID: "the schedule file was invalid",
    Reason.DST_GAP: "a clock change jumped over this time",
    Reason.CATCH_UP: "fired late, to catch up",
    Reason.OVERLAP: "the previous run was still going",
    Reason.ITS_TURN: "it waits for its turn",
    Reason.QUEUE_FULL: "100 slots were already waiting",
    Reason.WHEN: "its `when` condition was not met",
    Reason.WAIT_FOR: "a condition of `wait_for` did not hold",
    Reason.WINDOW: "its calendar allowed no start",
    Reason.CONCURRENCY: "its concurrency group was busy",
    Reason.THROTTLED: "its throttle had been reached",
    Reason.SUPERSEDED: "a newer slot took its place",
    Reason.PAUSED: "the schedule was paused",
    Reason.ALL_PAUSED: "all schedules were paused",
    Reason.CONSENT_REQUIRED: "its commit had not been approved",
    Reason.UPSTREAM_MOVED: "the schedule was paused because its upstream moved",
    Reason.CHANGED: "the schedule changed before it fired",
    Reason.REMOVED: "the schedule was removed",
    Reason.FINISHED: "max_runs was reached",
    Reason.CANCELLED: "its run was cancelled before it started",
    Reason.ALREADY_FIRED: "it had fired before the clock was set back",
    Reason.CLOCK_REWOUND: "the clock went back, so the schedule starts again from here",
}
