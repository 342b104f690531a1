"""Cori's schedule files."""

import re
from pathlib import Path

from ontick_registry import values
from ontick_registry.cadence.plain import WEEKDAYS
from ontick_registry.errors import Invalid
from ontick_registry.gitref import is_remote
from ontick_registry.schedules.document import Document, lookup, parse_document
from ontick_registry.text import read_bytes

NEEDS_ITS_RUNTIME = "has TypeScript steps, which need Cori's own runtime"


def read_cori_schedule(file: Path) -> tuple[Document, list[str]]:
    """Its fields as Ontick spells them, and what the person should know."""
    document = parse_document(read_bytes(file))
    names = ("source", "schedule", "schedule_tz", "identity", "enabled", "resolved_sha", "input")
    fields = {name: value for name in names if (value := lookup(document, name)) is not None}
    for name in ("source", "schedule"):
        if not isinstance(fields.get(name), str):
            raise Invalid("a Cori schedule has this, as text", "Check that it is one", field=name)
    source, written = str(fields["source"]).strip(), str(fields["schedule"])
    fields |= {"schedule": _expression(written), "schedule_tz": fields.get("schedule_tz", "UTC")}
    if reason := lookup(document, "paused_reason"):
        fields["pause_reason"] = reason
    notes = (
        []
        if fields["schedule"] == written
        else [f"Cori's {written!r} is written {fields['schedule']!r} here: it counts Sunday as 1."]
    )
    if is_remote(source):
        return fields, [*notes, f"It waits for your approval, and cannot run if it {NEEDS_ITS_RUNTIME}."]
    fields.pop("resolved_sha", None)
    fields["source"] = values.path(source)
    if any(Path(str(fields["source"]), "steps").glob("*.[tT][sS]")):
        raise Invalid(
            f"{source} {NEEDS_ITS_RUNTIME}", f"Schedule the command `cori run {source}` instead", field="source"
        )
    return fields, notes


def _expression(written: str) -> str:
    """With seconds, Cori's cron library numbers weekdays from 1, may end with a year, and needs both days to match."""
    parts = written.split()
    if len(parts) not in (6, 7):
        return written
    if parts[6:] not in ([], ["*"]) or not (parts[3][0] in "*?" or parts[5][0] in "*?"):
        raise Invalid(
            "it names a year, or both a date and a weekday, which means something else here",
            "Create this one by hand",
            field="schedule",
        )
    weekdays = re.sub(r"(?<![/\d])[1-7](?!\d)", lambda digit: WEEKDAYS[int(digit[0]) - 1], parts[5])
    return written if weekdays == parts[5] and len(parts) == 6 else " ".join((*parts[:5], weekdays))
