"""Bringing the ledger up to date with a driver: as it starts, as it stops, and when the ledger is a new one."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.records import DriverRecord, Role
from ontick_driver.model.runs import Run, Status
from ontick_driver.transitions import inbox


class Registration(NamedTuple):
    """What was so at one of a driver's commits."""

    role: Role
    config_error: str | None
    generation: int
    plans_version: int

    @classmethod
    def of(cls, ledger: Ledger, role: Role, config_error: str | None) -> "Registration":
        return cls(role, config_error, ledger.store.generation, ledger.identity_state.plans_version())

    def is_in_a_new_ledger(self, before: "Registration | None") -> bool:
        return before is not None and before.generation != self.generation

    def outdates_every_plan(self, before: "Registration | None") -> bool:
        return self.is_in_a_new_ledger(before) or (before is not None and before.plans_version != self.plans_version)


def register(
    ledger: Ledger,
    me: DriverRecord,
    before: Registration | None,
    after: Registration,
    running: Callable[[], Iterable[Run]],
    now: int,
) -> None:
    """`before` is None at the driver's first pass."""
    is_new_ledger = after.is_in_a_new_ledger(before)
    if before is None or is_new_ledger or before.role is not after.role:
        ledger.drivers.save(replace(me, role=after.role))
    if is_new_ledger:
        for run in running():
            ledger.runs.add(replace(run, status=Status.RUNNING, started_at=run.started_at or now))
    if before is None or before.config_error != after.config_error:
        inbox.review_settings(ledger, me.host, after.config_error, now)
