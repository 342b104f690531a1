"""Times and outcomes in the words that every front end uses."""

import os
from collections.abc import Mapping

from ontick_driver.git.review import Commit
from ontick_driver.records import Outcome
from ontick_driver.usecases.views import LineView, RunView, ScheduleStatus, ScheduleView, SlotView
from ontick_registry.durations import HOUR, MINUTE, SECOND, format_duration
from ontick_registry.instants import to_datetime
from ontick_registry.schedules.document import lookup
from ontick_registry.text import counted
from ontick_registry.zones import LOCAL, zone_info


def relative(at: int, now: int) -> str:
    distance = abs(at - now)
    if distance < SECOND:
        return "now"
    step = SECOND if distance < MINUTE else MINUTE if distance < 10 * HOUR else HOUR
    length = format_duration(round(distance / step) * step, units=2 if distance < 240 * HOUR else 1)
    return f"in {length}" if at > now else f"{length} ago"


def wall_time(at: int, zone: str | None = None) -> str:
    return f"{to_datetime(at, zone_info(zone or LOCAL)):%a %Y-%m-%d %H:%M:%S %Z}"


def slot_note(slot: SlotView) -> str:
    notes = [f"the clocks jump over {slot.civil[11:16]}"] if slot.shifted else []
    if slot.fires_at != slot.scheduled_for:
        notes.append(f"starts {format_duration(slot.fires_at - slot.scheduled_for, units=2)} later (jitter)")
    return "; ".join(notes)


def took(run: RunView, now: int) -> str:
    return "" if run.started_at is None else length((run.finished_at or now) - run.started_at)


def length(milliseconds: int) -> str:
    return format_duration(max(0, milliseconds), units=2)


def outcome_word(line: LineView) -> str:
    """For a fired slot, how its run went."""
    return str(line.run_status if line.outcome is Outcome.FIRED and line.run_status else line.outcome)


def decision(line: LineView | None, now: int) -> str:
    if line is None:
        return ""
    slots = f" {line.count:,} slots," if line.count > 1 else ""
    return f"{outcome_word(line)}{slots} {relative(line.scheduled_for, now)}" + (
        f": {line.explanation}" if line.explanation else ""
    )


def shortened_body(view: ScheduleView) -> str:
    body = (view.body or "").strip()
    short = body if lookup(view.declared, "command") else os.path.basename(body.rstrip("/"))
    return short if len(short) <= 40 else short[:39] + "…"


def standing(view: ScheduleView, now: int) -> str:
    """The most useful thing to say about a schedule besides its status."""
    if view.status is ScheduleStatus.FOREIGN:
        return f"belongs to {view.queue}"
    if view.status is ScheduleStatus.CONSENT_REQUIRED:
        return view.error or "it runs once you approve it in the inbox"
    if view.error:
        return view.error.removeprefix(f"{view.file}: ")
    if view.status is ScheduleStatus.PAUSED:
        until = f" until {wall_time(view.paused_until, view.zone)}" if view.paused_until else ""
        return f"paused{until}" + (f": {view.pause_note}" if view.pause_note else "")
    if view.overdue:
        return f"{counted(view.overdue, 'slot')} overdue"
    return decision(view.last_decision, now)


def commit_line(commit: Commit) -> str:
    return f"{commit.subject} ({commit.author}, {commit.date})"


def capability_rows(
    capabilities: Mapping[str, list[str]],
    added: Mapping[str, list[str]] | None = None,
    removed: Mapping[str, list[str]] | None = None,
) -> list[tuple[str, str]]:
    titles = {"tools_required": "tools", "mcp_servers": "MCP servers", "secrets": "secrets", "nodes": "node kinds"}
    rows = []
    for kind, names in capabilities.items():
        marked = [f"+{name} (new)" if name in (added or {}).get(kind, ()) else name for name in names]
        marked += [f"-{name} (no longer)" for name in (removed or {}).get(kind, ())]
        rows.append((titles[kind], ", ".join(marked) or "none"))
    return rows
