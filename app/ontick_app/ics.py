"""Coming fires as an iCalendar file (RFC 5545)."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from ontick_driver.usecases.views import ScheduleView
from ontick_registry.instants import format_instant
from ontick_registry.text import printable

# A calendar must have a component. With nothing to fire, it gets a time zone, which shows nowhere.
_UTC_ZONE = (
    "BEGIN:VTIMEZONE",
    "TZID:UTC",
    "BEGIN:STANDARD",
    "DTSTART:19700101T000000",
    "TZOFFSETFROM:+0000",
    "TZOFFSETTO:+0000",
    "END:STANDARD",
    "END:VTIMEZONE",
)


def calendar_file(views: Iterable[ScheduleView], now: int) -> bytes:
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Ontick//Schedules//EN"]
    for view in views:
        for slot in view.next:
            uid = hashlib.sha256(f"{view.file} {slot.scheduled_for}".encode(errors="replace")).hexdigest()[:32]
            lines += ["BEGIN:VEVENT", f"UID:{uid}@ontick", f"DTSTAMP:{_time(now)}", f"DTSTART:{_time(slot.fires_at)}"]
            lines += [f"SUMMARY:{_text(view.label)}", f"DESCRIPTION:{_text(f'{view.id}: {view.cadence}')}"]
            lines += ["TRANSP:TRANSPARENT", "END:VEVENT"]
    if "BEGIN:VEVENT" not in lines:
        lines += _UTC_ZONE
    return b"".join(b"\r\n ".join(_folded(line)) + b"\r\n" for line in (*lines, "END:VCALENDAR"))


def _time(at: int) -> str:
    return re.sub("[-:]", "", format_instant(at))


def _text(text: str) -> str:
    return re.sub(r"([\\;,])", r"\\\1", printable(text)).replace("\n", "\\n")


def _folded(line: str) -> Iterator[bytes]:
    """At most 75 bytes a line, and no character split."""
    piece = b""
    for char in map(str.encode, line):
        if len(piece + char) > 74:
            yield piece
            piece = b""
        piece += char
    yield piece
