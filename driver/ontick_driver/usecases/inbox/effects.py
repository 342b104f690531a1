"""What approving a commit would change for one schedule, said in sentences that the diff alone does not give."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ontick_driver.usecases.workspace import Workspace
from ontick_registry.cadence.cron_expression import parse_cron
from ontick_registry.cadence.words import describe
from ontick_registry.errors import Invalid
from ontick_registry.hidden_text import revealed_line
from ontick_registry.schedules.build import build_timing
from ontick_registry.schedules.document import parse_document
from ontick_registry.schedules.fields import CADENCES, read_fields
from ontick_registry.values import as_text
from ontick_registry.workflows.model import Header

Fields = Mapping[str, Any]


def declared_fields(space: Workspace, schedule_id: str) -> Fields:
    with suppress(Invalid, OSError):
        return read_fields(parse_document(space.catalog.content_of(schedule_id)))
    return {}


def default_notes(fields: Fields, before: Header | None, after: Header) -> list[str]:
    """The changed defaults of parameters to which the schedule gives no value."""
    if before is None:
        return []
    old = {parameter.name: _written(parameter.default) for parameter in before.parameters}
    new = {parameter.name: _written(parameter.default) for parameter in after.parameters}
    changes = [
        f"{name} from {old.get(name, _written(None))} to {new.get(name, _written(None))}"
        for name in {**new, **old}
        if name not in fields.get("input", {}) and old.get(name, _written(None)) != new.get(name, _written(None))
    ]
    return [revealed_line(f"Defaults that this schedule uses change: {'; '.join(changes)}.")] if changes else []


def _written(default: object) -> str:
    return "no value" if default is None else f"“{as_text(default)}”"


def cadence_notes(fields: Fields, before: Header | None, after: Header) -> list[str]:
    """Whether the schedule's time moves with the workflow's or stays, if this commit sets or changes that."""
    if _named_cadence(before or Header()) == _named_cadence(after):
        return []
    was = _cadence_words(fields, before) if before else None
    will_be = _cadence_words({**fields, **cadence_to_keep(fields, before, after)}, after)
    if will_be is None:
        return []
    if _has_own_cadence(fields):
        change = f"changes from {_named_cadence(before)} to" if before else "is"
        effect = f"This schedule has its own, and keeps it: {will_be}."
        if was not in (None, will_be):
            effect = f"This schedule takes only its zone from there, and moves from “{was}” to “{will_be}”."
        note = f"The workflow's time {change} {_named_cadence(after)}. {effect}"
    elif after.schedule is None:
        note = f"The workflow no longer says when to run. This schedule keeps its time: {will_be}."
    elif was in (None, will_be):
        note = f"This schedule runs as the workflow says: {will_be}."
    else:
        note = f"This schedule runs as the workflow says, so it moves from “{was}” to “{will_be}”."
    return [revealed_line(note)]


def cadence_to_keep(fields: Fields, before: Header | None, after: Header) -> dict[str, object]:
    """What the file must say for a schedule to go on when the workflow that it follows stops naming a time."""
    if before is None or before.schedule is None or after.schedule or _has_own_cadence(fields):
        return {}
    timing = build_timing(fields, before)
    has_zone_prefix = parse_cron(before.schedule)[1] is not None
    expression = before.schedule.split(maxsplit=1)[1] if has_zone_prefix else before.schedule
    return {"schedule": expression, "schedule_tz": timing.zone}


def _has_own_cadence(fields: Fields) -> bool:
    return any(name in fields for name in CADENCES)


def _cadence_words(fields: Fields, header: Header) -> str | None:
    with suppress(Invalid):
        return describe(build_timing(fields, header))
    return None


def _named_cadence(header: Header) -> str:
    words = _cadence_words({}, header)
    if words:
        return f"“{words}”"
    return f"the zone {header.schedule_tz}" if header.schedule_tz else "none"
