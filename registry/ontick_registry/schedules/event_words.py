"""What starts a schedule, in plain words: its cadence and its events."""

import os
import re
from collections.abc import Sequence

from ontick_registry.cadence.timing import Kind
from ontick_registry.schedules.event_sources import EventSources
from ontick_registry.schedules.model import Schedule
from ontick_registry.text import joined, printable, with_tilde

_MOST_NAMED = 3


def with_events(cadence: str, schedule: Schedule) -> str:
    """`cadence` is the words for its slots."""
    if schedule.events is None:
        return cadence
    *firsts, last = event_phrases(schedule.events)
    if schedule.timing.kind is not Kind.MANUAL:
        firsts.insert(0, cadence)
    words = ", ".join([*firsts, f"and {last}"]) if firsts else last
    if schedule.timing.kind is Kind.MANUAL and schedule.timing.calendar:
        from ontick_registry.cadence.calendar_words import with_calendar_words

        words = with_calendar_words(words, schedule.timing)
    return words[0].upper() + words[1:]


def event_phrases(events: EventSources) -> list[str]:
    phrases = []
    if events.watch:
        places = list(dict.fromkeys(map(_place_of, events.watch)))
        phrases.append(f"when {'files arrive' if events.batch else 'a file arrives'} {_listed(places, 'or')}")
    if events.after:
        phrases.append(f"after {_listed(events.after, 'and')}")
    if events.webhook:
        phrases.append("on a webhook")
    return phrases


def _place_of(glob: str) -> str:
    """A plain path may be a folder or one file, as when a shell has expanded the glob that was meant."""
    start, *wildcards = re.split(r"[*?\[]", glob, maxsplit=1)
    if not wildcards:
        return f"at {_shortened(glob)}"
    folder = os.path.dirname(start)
    pattern = glob.removeprefix(folder).lstrip(os.sep)
    return f"in {_shortened(folder)}" if pattern == "*" else f"in {_shortened(folder)} ({printable(pattern)})"


def _shortened(path: str) -> str:
    return printable(with_tilde(path) or "~")


def _listed(names: Sequence[str], joiner: str) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return joined(names, joiner)
