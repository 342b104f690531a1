"""What starts a schedule, in plain words: its cadence and its events."""

import os
import re
from collections.abc import Sequence

from ontick_registry.cadence.timing import Kind
from ontick_registry.schedules.event_sources import EventSources
from ontick_registry.schedules.model import Schedule
from ontick_registry.text import printable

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
        folders = list(dict.fromkeys(map(_folder_of, events.watch)))
        phrases.append(f"when {'files arrive' if events.batch else 'a file arrives'} in {_listed(folders, 'or')}")
    if events.after:
        phrases.append(f"after {_listed(events.after, 'and')}")
    if events.webhook:
        phrases.append("on a webhook")
    return phrases


def _folder_of(glob: str) -> str:
    folder = os.path.dirname(re.split(r"[*?\[]", glob, maxsplit=1)[0])
    home = os.path.expanduser("~")
    if folder == home or folder.startswith(home + os.sep):
        folder = "~" + folder.removeprefix(home)
    return printable(folder or "~")


def _listed(names: Sequence[str], joiner: str) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    *firsts, last = names
    return f"{', '.join(firsts)} {joiner} {last}" if firsts else last
