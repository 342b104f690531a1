"""The schedule file's fields as flags."""

from dataclasses import dataclass, fields
from typing import Annotated

from cyclopts import Group, Parameter

from ontick_app.cli.usage import UsageError
from ontick_registry.errors import Invalid
from ontick_registry.schedules.document import parse_document
from ontick_registry.schedules.fields import BODIES, CADENCES, FIELDS
from ontick_registry.values import labels

_WHAT = Group("What to run", sort_key=1)
_WHEN = Group("When", sort_key=2)
_POLICY = Group("Policies", sort_key=3)


def _flag(field: str, group: Group, metavar: str, *names: str, help: str | None = None) -> Parameter:
    choices = FIELDS[field].shape.get("enum")
    listed = f" One of {', '.join(choices)}." if isinstance(choices, list) else ""
    return Parameter(
        name=names or f"--{field.replace('_', '-')}",
        group=group,
        metavar=metavar,
        help=help or FIELDS[field].description + listed,
        json_list=False,
    )


@Parameter(name="*")
@dataclass
class BodyFlags:
    command: Annotated[str | None, _flag("command", _WHAT, "LINE")] = None
    graph: Annotated[str | None, _flag("graph", _WHAT, "NAME")] = None
    node: Annotated[str | None, _flag("node", _WHAT, "KIND")] = None
    config: Annotated[str | None, _flag("config", _WHAT, "JSON")] = None
    as_: Annotated[str | None, _flag("as", _WHAT, "KIND")] = None
    input: Annotated[list[str] | None, _flag("input", _WHAT, "K=V", help="A parameter's value. Repeatable.")] = None
    env: Annotated[list[str] | None, _flag("env", _WHAT, "K=V", help="A variable for the run. Repeatable.")] = None
    stdin: Annotated[str | None, _flag("stdin", _WHAT, "TEXT")] = None
    cwd: Annotated[str | None, _flag("cwd", _WHAT, "FOLDER")] = None
    secrets: Annotated[list[str] | None, _flag("secrets", _WHAT, "NAME", "--secret", "--secrets")] = None
    resolved_sha: Annotated[str | None, _flag("resolved_sha", _WHAT, "SHA")] = None
    requires: Annotated[list[str] | None, _flag("requires", _POLICY, "CAPABILITY")] = None
    max_cost_usd: Annotated[str | None, _flag("max_cost_usd", _POLICY, "DOLLARS")] = None
    timeout: Annotated[str | None, _flag("timeout", _POLICY, "DURATION")] = None
    retries: Annotated[str | None, _flag("retries", _POLICY, "N")] = None
    retry_delay: Annotated[str | None, _flag("retry_delay", _POLICY, "DURATION")] = None


@Parameter(name="*")
@dataclass
class JobFlags(BodyFlags):
    tags: Annotated[list[str] | None, _flag("tags", _WHAT, "TAG", "--tag", "--tags")] = None


@Parameter(name="*")
@dataclass
class ScheduleFlags(JobFlags):
    name: Annotated[str | None, _flag("name", _WHAT, "TEXT")] = None
    schedule: Annotated[str | None, _flag("schedule", _WHEN, "EXPR", "--cron", "--schedule")] = None
    every: Annotated[str | None, _flag("every", _WHEN, "DURATION")] = None
    at: Annotated[str | None, _flag("at", _WHEN, "TIME")] = None
    manual: Annotated[bool | None, Parameter(group=_WHEN, help=FIELDS["manual"].description)] = None
    schedule_tz: Annotated[str | None, _flag("schedule_tz", _WHEN, "ZONE", "--tz", "--schedule-tz")] = None
    jitter: Annotated[str | None, _flag("jitter", _WHEN, "DURATION")] = None
    max_runs: Annotated[str | None, _flag("max_runs", _WHEN, "N")] = None
    enabled: Annotated[bool | None, Parameter(group=_WHEN, negative="--no-enabled", help="Off pauses it.")] = None
    pause_reason: Annotated[str | None, _flag("pause_reason", _WHEN, "TEXT")] = None
    pause_until: Annotated[str | None, _flag("pause_until", _WHEN, "TIME")] = None
    overlap: Annotated[str | None, _flag("overlap", _POLICY, "POLICY")] = None
    after_skip: Annotated[str | None, _flag("after_skip", _POLICY, "POLICY")] = None
    missed: Annotated[str | None, _flag("missed", _POLICY, "POLICY")] = None
    dst_gap: Annotated[str | None, _flag("dst_gap", _POLICY, "POLICY")] = None
    on_move: Annotated[str | None, _flag("on_move", _POLICY, "POLICY")] = None
    when: Annotated[str | None, _flag("when", _WHEN, "LINE")] = None
    hosts: Annotated[list[str] | None, _flag("hosts", _WHEN, "HOST", "--host", "--hosts")] = None
    notify: Annotated[
        list[str] | None, _flag("notify", _POLICY, "ADDRESS", help="An address, or JSON. Repeatable.")
    ] = None
    expect_success_within: Annotated[str | None, _flag("expect_success_within", _POLICY, "DURATION")] = None
    identity: Annotated[str | None, _flag("identity", _POLICY, "QUEUE", help="ontick.user.U or ontick.service.P.")] = (
        None
    )


def given_fields(flags: BodyFlags, *, source: str | None, editing: bool = False) -> dict[str, object]:
    """The flags that were passed, as fields. An empty value becomes None, which clears a field."""
    passed = {"source": source} | {field.name.rstrip("_"): getattr(flags, field.name) for field in fields(flags)}
    given = {name: _field_value(name, value, editing=editing) for name, value in passed.items() if value is not None}
    for group, flag_names in (
        (BODIES, "SOURCE, --command, --graph and --node"),
        (CADENCES, "--cron, --every, --at and --manual"),
    ):
        if sum(bool(given.get(name)) for name in group) > 1:
            raise UsageError(f"Give only one of {flag_names}.")
    if not editing and not any(map(given.get, BODIES)):
        raise UsageError(
            "Say what to run: a SOURCE (a script, workflow folder or git ref), --command, --graph or --node."
        )
    return given


def _field_value(name: str, value: object, *, editing: bool) -> object:
    match name, value:
        case _, "" | [""]:
            return None
        case "input" | "env", list(pairs):
            return {key: text or (None if editing else "") for key, text in pairs_of(name, pairs).items()}
        case "tags" | "secrets" | "requires" | "hosts", list(items):
            return list(labels(",".join(items)))
        case "notify", list(targets) if any(target.lstrip().startswith("{") for target in targets):
            if len(targets) > 1:
                raise UsageError("--notify takes one JSON object or some addresses. Put them all in the object.")
            return _json_object(targets[0], name)
        case "config", str(written):
            return _json_object(written, name)
    return value


def _json_object(written: str, field: str) -> dict[str, object]:
    try:
        return parse_document(written.encode(errors="surrogateescape"))
    except Invalid as error:
        raise Invalid(
            error.problem, 'Write a JSON object, like \'{"url": "https://example.org"}\'', field=field
        ) from None


def pairs_of(flag: str, items: list[str]) -> dict[str, str]:
    pairs = {}
    for item in items:
        key, equals, value = item.partition("=")
        if not key or not equals:
            raise UsageError(f"--{flag} takes NAME=VALUE, not {item!r}.")
        pairs[key] = value
    return pairs
