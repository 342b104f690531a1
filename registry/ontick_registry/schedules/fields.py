"""The fields of a schedule file: how each is read, and how editors are told about it."""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from ontick_registry import values
from ontick_registry.alerting import Notify, parse_notify
from ontick_registry.durations import DAY, parse_duration
from ontick_registry.errors import Invalid
from ontick_registry.gitref import parse_commit
from ontick_registry.identity import parse_identity
from ontick_registry.instants import parse_written_time
from ontick_registry.schedules.model import AfterSkip, DstGap, Missed, OnMove, Overlap
from ontick_registry.workflows.inputs import read_input
from ontick_registry.workflows.job import SourceKind
from ontick_registry.zones import parse_zone

BODIES = ("source", "command", "graph", "node")
CADENCES = ("schedule", "every", "at", "manual")


class Field(NamedTuple):
    read: Callable[[object], Any]
    shape: Mapping[str, object]
    description: str


def _notify(value: object) -> Notify:
    try:
        return parse_notify(value)
    except Invalid as error:
        raise error.inside("notify") from None


def _node_kind(value: object) -> str:
    from ontick_registry.workflows.nodes import parse_kind

    return parse_kind(value)


def _choice(kind: type[StrEnum], description: str) -> Field:
    return Field(partial(values.choice, kind=kind), {"enum": [member.value for member in kind]}, description)


def _count(least: int, most: int, description: str) -> Field:
    shape = {"type": "integer", "minimum": least, "maximum": most}
    return Field(partial(values.whole_number, least=least, most=most), shape, description)


def _named(kind: str, key: str) -> dict[str, object]:
    inner = {"type": "object", "properties": {key: _TEXT}, "required": [key], "additionalProperties": False}
    return {"type": "object", "properties": {kind: inner}, "required": [kind], "additionalProperties": False}


_TEXT = {"type": "string"}
_BOOLEAN = {"type": "boolean"}
_LIST = {"type": "array", "items": _TEXT}
_DURATION = {"type": "string", "examples": ["90s", "1h30m", "1d"]}
_NOTIFY_OPTIONS = {
    "to": {"description": "An address, or a list of them."},
    "on": {"description": "What to send: failure, recovery, approval, output."},
    "after": {"description": "How many runs in a row must fail first."},
    "log": {**_BOOLEAN, "description": "False leaves a run's last lines out of alerts and notifications."},
}
_NOTIFY = {"anyOf": [_TEXT, _LIST, {"type": "object", "properties": _NOTIFY_OPTIONS}, {"const": False}]}
_IDENTITY = {"anyOf": [_named("Person", "user_id"), _named("Service", "pool"), _TEXT]}

FIELDS = {
    "source": Field(values.text, _TEXT, "A script, workflow folder or git ref. A relative path starts at your home."),
    "command": Field(values.command, _TEXT, "A line for /bin/sh, or for env.SHELL."),
    "graph": Field(values.graph_name, _TEXT, "A stored graph: name follows the latest version, name@3 stays."),
    "node": Field(_node_kind, _TEXT, "One node: shell, code, http, notify, or a connector's action."),
    "config": Field(partial(values.mapping, example='{"url": "..."}'), {"type": "object"}, "The node's config."),
    "as": _choice(SourceKind, "How to read the source, whatever its name ends with."),
    "schedule": Field(values.text, _TEXT, "A cron expression: five fields, or six with seconds first."),
    "every": Field(str, _DURATION, "An interval, counted from creation."),
    "at": Field(values.text, _TEXT, "One instant, like 2027-01-04 09:30."),
    "manual": Field(values.boolean, _BOOLEAN, "Run only by hand."),
    "schedule_tz": Field(parse_zone, _TEXT, "An IANA zone, or local to follow the machine."),
    "identity": Field(parse_identity, _IDENTITY, "Whose driver fires it. The default is the file's owner."),
    "enabled": Field(values.boolean, _BOOLEAN, "False pauses the schedule."),
    "pause_reason": Field(values.label, _TEXT, "Why it is paused."),
    "pause_until": Field(parse_written_time, _TEXT, "When the pause ends by itself: an instant, or a day's start."),
    "name": Field(values.label, _TEXT, "A label."),
    "tags": Field(values.labels, _LIST, "Tags put on each run."),
    "input": Field(read_input, {"type": "object"}, "The workflow's parameters."),
    "overlap": _choice(Overlap, "What a slot does while the previous run is still going."),
    "after_skip": _choice(AfterSkip, "on_completion restarts an interval when a run that caused a skip ends."),
    "missed": _choice(Missed, "catch-up-once fires one run for the slots lost to sleep or an outage."),
    "dst_gap": _choice(DstGap, "What happens to a time that a clock change jumps over."),
    "jitter": Field(partial(parse_duration, least=0, most=DAY), _DURATION, "A window for one fixed delay, up to 24h."),
    "max_runs": _count(1, 10**9, "Finish after this many fired slots."),
    "timeout": Field(parse_duration, _DURATION, "The longest that one attempt may take."),
    "retries": _count(0, 1000, "Further attempts after a failure or timeout."),
    "retry_delay": Field(partial(parse_duration, least=0, most=DAY), _DURATION, "The first delay; each one doubles."),
    "cwd": Field(values.path, _TEXT, "The working folder."),
    "env": Field(values.environment, {"type": "object"}, "Variables for the run."),
    "stdin": Field(values.raw_text, _TEXT, "Text for the run's standard input."),
    "when": Field(values.command, _TEXT, "A shell line; if it fails, the slot is skipped."),
    "hosts": Field(values.labels, _LIST, "The machines that may fire it, for a folder that is synced."),
    "notify": Field(_notify, _NOTIFY, "Whom to alert: addresses, or {to, on, after, log}; false is nobody."),
    "expect_success_within": Field(parse_duration, _DURATION, "Alert when the last success is older than this."),
    "requires": Field(values.plain_names, _LIST, "Capabilities that the driver must advertise."),
    "max_cost_usd": Field(values.budget, {"type": "number", "exclusiveMinimum": 0}, "Stop a run that reports more."),
    "secrets": Field(values.secret_names, _LIST, "Secrets to give the run, each as the variable of its name."),
    "resolved_sha": Field(parse_commit, _TEXT, "The commit of a git ref to run, once it has been approved."),
    "on_move": _choice(OnMove, "What happens when a git ref moves on."),
}

_HINTS = {
    **dict.fromkeys(("cron", "crontab"), "schedule"),
    **dict.fromkeys(("tz", "timezone", "time_zone", "zone"), "schedule_tz"),
    **dict.fromkeys(("script", "path", "workflow"), "source"),
    **dict.fromkeys(("paused", "disabled", "active"), "enabled"),
    "interval": "every",
    "cmd": "command",
}
BOOKKEEPING = re.compile(r"id|created_at|paused_reason|last_.*", re.DOTALL)


def read_fields(document: Mapping[str, object]) -> dict[str, Any]:
    """Every field that has a value, read."""
    pairs = []
    for key, value in document.items():
        name = key if key in FIELDS else values.field_name(key)
        if name in FIELDS or not BOOKKEEPING.fullmatch(name):
            pairs.append((key, value))
    fields = {}
    for name, value in values.known_fields(pairs, FIELDS, hints=_HINTS):
        if value is not None:
            try:
                fields[name] = FIELDS[name].read(value)
            except Invalid as error:
                raise error.at(field=name) from None
            except RecursionError:
                raise Invalid("it nests too deeply", "Make it simpler", field=name) from None
    if fields.get("manual") is False:
        del fields["manual"]
    return fields


def json_schema() -> dict[str, object]:
    """The plain spelling of a schedule file, for editors. Ontick itself is more forgiving."""
    properties = {
        name: {"description": field.description, "anyOf": [field.shape, {"type": "null"}]}
        for name, field in FIELDS.items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Ontick schedule",
        "type": "object",
        "properties": properties,
        "patternProperties": {f"^([_$].*|{BOOKKEEPING.pattern})$": {}},
        "additionalProperties": False,
        "oneOf": [{"required": [body], "properties": {body: _TEXT}} for body in BODIES],
    }
