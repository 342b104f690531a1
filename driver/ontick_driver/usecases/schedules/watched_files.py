"""What commands do about a schedule's watched files, so that it holds whether or not a driver is up."""

from contextlib import suppress

from msgspec.structs import replace

from ontick_driver.usecases.workspace import Workspace
from ontick_registry.schedules.model import Schedule


def note_existing_files(space: Workspace, schedule_id: str) -> None:
    """After a schedule is written, and outside its transaction: what is there now is to start nothing."""
    schedule = space.catalog.own_schedule(schedule_id)
    if schedule and schedule.events and schedule.events.watch:
        from ontick_driver.watching.file_search import TooManyFiles
        from ontick_driver.watching.file_watch import FileWatch

        with suppress(TooManyFiles):  # A driver raises the item.
            FileWatch(schedule, space.home.root, lambda task: task(space.ledger), space.clock).list_existing()


def skip_files_of_the_pause(space: Workspace, schedule: Schedule | None) -> None:
    """Before a pause is lifted: the files that no driver has recorded yet came during it too."""
    if not (schedule and schedule.events and schedule.events.watch):
        return
    if max(schedule.paused_until, space.ledger.identity_state.pause_of_all().until) > space.clock():
        from ontick_driver.watching.file_watch import FileWatch

        at_once = replace(schedule, events=replace(schedule.events, settle=0))
        FileWatch(at_once, space.home.root, lambda task: task(space.ledger), space.clock).look()
