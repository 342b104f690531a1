"""Something that happened and is to start a schedule: a file's arrival, another schedule's success, a webhook."""

from msgspec import Struct

from ontick_driver.model.runs import Trigger


class ScheduleEvent(Struct, array_like=True, gc=False):
    """It has one history line, which says what became of it. Its body is kept apart, since it may be large."""

    identity: str
    schedule_id: str
    trigger: Trigger
    happened_at: int
    subject: str  # For people: the file, or the schedule that succeeded. It is printable.
    after_run_id: str | None = None  # The run whose success it is.
    seq: int = 0  # Its id.
    home: str | None = None  # In a pool, the only home that has its files.

    @property
    def summary(self) -> str:
        if self.trigger is Trigger.WEBHOOK:
            return f"a webhook came ({self.subject})" if self.subject else "a webhook came"
        return f"{self.subject} {'succeeded' if self.trigger is Trigger.AFTER else 'arrived'}"


class Link(Struct, array_like=True, gc=False):
    """One id in a follower's `after`."""

    identity: str
    follower_id: str
    leader_id: str
    has_succeeded: int = 0  # 1 from the leader's success until all of the follower's leaders have had one.


class Hook(Struct, array_like=True, gc=False):
    """A schedule's webhook token, and what has been accepted with it in the current hour."""

    identity: str
    schedule_id: str
    id: str  # It outlasts a rotation, and not the schedule. Idempotency keys are kept under it.
    token: str  # Not a hash, since it is also the key of signatures.
    hour_began_at: int = 0
    requests: int = 0
    body_bytes: int = 0
