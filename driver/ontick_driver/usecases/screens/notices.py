"""What a desktop notification says about an inbox item."""

from ontick_driver.alerts.excerpt import last_lines
from ontick_driver.alerts.shortening import shortened
from ontick_driver.model.inbox import InboxItem
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.alerting import Notify
from ontick_registry.config_in_force import config_in_force

NOTICE_CHARACTERS = 400
_LINES = 3


def notice_text(space: Workspace, item_id: str) -> str:
    """The item's summary, then the last lines of its run if it has one."""
    parts = []
    for item in space.ledger.inbox.starting_with(item_id, 1):
        parts.append(item.summary)
        run = space.ledger.runs.get(item.run_id) if item.run_id else None
        if run and _may_quote_log(space, item):
            parts += last_lines(space.ledger, run).splitlines()[-_LINES:]
    return shortened("\n".join(parts), NOTICE_CHARACTERS)


def _may_quote_log(space: Workspace, item: InboxItem) -> bool:
    config, _ = config_in_force(space.home)
    own = None
    if item.is_about_a_schedule:
        entry = space.catalog.refresh(item.schedule_id)
        if entry is None or entry.schedule is None:
            return False  # Its file is gone or invalid, and may have said no.
        own = entry.schedule.notify
    return bool((own or Notify()).over(config.notify).log)
