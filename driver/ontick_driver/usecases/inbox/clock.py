"""Answering the item that says that the clock went back."""

from ontick_driver.transitions import wrong_clock
from ontick_driver.usecases.workspace import Workspace


def go_on_from_now(space: Workspace) -> int:
    """Take the present time as right. Returns how many schedules were waiting for the clock to catch up."""
    with space.ledger.transaction():
        moved = wrong_clock.go_on_from_now(space.ledger, space.clock())
    space.ledger.wake_drivers()
    return moved
