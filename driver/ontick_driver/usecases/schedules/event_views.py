"""What a schedule's view says of its events."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.runs import Trigger
from ontick_driver.usecases.views import ScheduleView
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.event_words import with_events
from ontick_registry.schedules.model import Schedule


def add_the_events(view: ScheduleView, ledger: Ledger, schedule: Schedule) -> None:
    events = schedule.events
    if events is None:
        return
    sources = {Trigger.FILE: events.watch, Trigger.AFTER: events.after, Trigger.WEBHOOK: events.webhook}
    view.starts_on = [trigger for trigger, source in sources.items() if source]
    view.cadence = with_events(view.cadence or "", schedule)
    view.events_waiting = ledger.history.count_waiting_events(schedule.id)
    view.follows = list(events.after)
    in_hand = {link.leader_id for link in ledger.links.of_follower(schedule.id) if link.has_succeeded}
    view.still_needs = [leader for leader in events.after if leader not in in_hand]


def followers_of(ledger: Ledger, catalog: Catalog, schedule_id: str) -> list[str]:
    """The ledger knows those whose files have not been read here, and the catalog those that no driver has seen."""
    followers = {link.follower_id for link in ledger.links.of_leader(schedule_id)}
    if catalog.chains:
        followers.update(catalog.chains.followed_by.get(schedule_id, ()))
    return sorted(followers)
