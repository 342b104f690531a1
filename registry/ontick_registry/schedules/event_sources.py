"""The fields that say which events start a schedule."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ontick_registry.durations import SECOND
from ontick_registry.errors import Invalid

EVENT_FIELDS = ("watch", "after", "webhook")


class EventSources(Struct, frozen=True, gc=False):
    watch: tuple[str, ...] = ()
    settle: int = 2 * SECOND
    batch: bool = False
    after: tuple[str, ...] = ()
    webhook: bool = False


def build_event_sources(fields: Mapping[str, Any]) -> EventSources | None:
    if fields.keys().isdisjoint(EventSources.__struct_fields__):
        return None
    if ("settle" in fields or fields.get("batch")) and not fields.get("watch"):
        stray = "settle" if "settle" in fields else "batch"
        raise Invalid("this goes with watch", "Add watch, or remove it", field=stray)
    if not any(map(fields.get, EVENT_FIELDS)):
        return None
    return EventSources(**{name: fields[name] for name in EventSources.__struct_fields__ if name in fields})
