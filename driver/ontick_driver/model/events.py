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

    @property
    def summary(self) -> str:
        if self.trigger is Trigger.WEBHOOK:
            return f"a webhook came ({self.subject})" if self.subject else "a webhook came"
        return f"{self.subject} {'succeeded' if self.trigger is Trigger.AFTER else 'arrived'}"
