"""A workflow's limits on running beside, or soon after, other runs."""

from enum import StrEnum

from msgspec import Struct


class Policy(StrEnum):
    QUEUE = "queue"
    SKIP = "skip"
    CANCEL_RUNNING = "cancel-running"


class Concurrency(Struct, frozen=True):
    group: str
    policy: Policy = Policy.QUEUE
    max_queued: int = 100


class Throttle(Struct, frozen=True):
    """At most `limit` starts in any `period`. Workflows that name one `group` share them."""

    limit: int
    period: int
    group: str | None = None
    policy: Policy = Policy.QUEUE
