"""A user's crontab, line by line, with the meaning that crontab(5) gives it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ontick_registry.cadence.cron_expression import parse_cron
from ontick_registry.errors import Invalid, quoted
from ontick_registry.zones import parse_zone

CRONS_PATH = "/usr/bin:/bin"

_VARIABLE = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s=]+)[ \t]*=[ \t]*(.*)""")
_JOB = re.compile(r"(@\S+|(?:\S+[ \t]+){4}\S+)[ \t]+(\S.*)")
_TERM = re.compile(r"(?:\*|(\d{1,9}|[a-z]{3,9})(?:-(\d{1,9}|[a-z]{3,9}))?)(/\d+)?", re.IGNORECASE | re.ASCII)
# Column headings, a job or a variable that is commented out, a rule of dashes, a pointer to the manual.
_NOT_A_NAME = re.compile(
    r"m\s+h\s+dom|min(ute)?\s+hour|[@*\d]\S*\s+[*\d/~]|[^a-zA-Z\u0080-\U0010ffff]*$|.*crontab\(5\)|\w+="
)


class Job(NamedTuple):
    line: int
    text: str
    fields: dict[str, object]
    notes: list[str]


class Refusal(NamedTuple):
    line: int
    text: str
    error: Invalid


def read_crontab(text: str, *, machine_zone: str) -> Iterator[Job | Refusal]:
    variables: dict[str, str] = {}
    comments: list[str] = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw.lstrip(" \t")
        if line.startswith("#"):
            comments.append(line.strip("# \t"))
            continue
        if setting := _VARIABLE.fullmatch(line):
            variables[setting[1].strip("\"'")] = _unquoted(setting[2].rstrip(" \t"))
        elif line.strip():
            try:
                yield _job(number, line, variables, comments, machine_zone)
            except Invalid as error:
                yield Refusal(number, line, error)
        comments = []


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def _job(number: int, line: str, variables: dict[str, str], comments: list[str], machine_zone: str) -> Job:
    match = _JOB.fullmatch(line)
    if not match:
        raise Invalid("this is neither a variable nor five times and a command", "Correct it")
    expression = " ".join(match[1].split())
    _require_crons_own_syntax(expression)
    command, stdin = _split_at_percent(match[2])
    env = {"PATH": CRONS_PATH} | {name: value for name, value in variables.items() if name not in ("LOGNAME", "USER")}
    zone = parse_zone(variables["CRON_TZ"]) if variables.get("CRON_TZ") else machine_zone
    fields: dict[str, object] = {
        "command": command,
        "schedule": expression,
        "schedule_tz": zone,
        "overlap": "allow",
        "env": env,
        "name": _name_in(comments),
        "stdin": stdin,
        "cwd": variables.get("HOME"),
    }
    notes = []
    if variables.get("MAILTO"):
        fields["notify"] = {"on": ["failure", "recovery", "output"]}
        notes.append(f"Its output goes to your `notify` targets, not by itself to {variables['MAILTO']}.")
    if stdin and re.search(r"\+['\"]?$", command):
        notes.append("As in cron, the command ends at its first %, which here looks like part of a date's format.")
    if re.match(r"root[ \t]", command):
        notes.append("`root` is taken for the command. If this is /etc/crontab, remove the column of users first.")
    if "RANDOM_DELAY" in variables:
        notes.append("RANDOM_DELAY is not carried over; `jitter` does the same job.")
    return Job(number, line, {name: value for name, value in fields.items() if value is not None}, notes)


def _name_in(comments: list[str]) -> str | None:
    if len(comments) >= 5:  # So long a block is the file's preamble.
        return None
    return next((comment[:80] for comment in reversed(comments) if not _NOT_A_NAME.match(comment)), None)


def _require_crons_own_syntax(expression: str) -> None:
    """Where crons differ from each other, or from Ontick, there is no one meaning to keep."""
    terms = [] if expression.startswith("@") else re.split("[ ,]", expression)
    for term in terms:
        match = _TERM.fullmatch(term)
        first, last, step = match.groups("") if match else ("", "", "")
        if not match or (first and step and not last):
            raise Invalid(f"{quoted(term)} is not in crontab(5)", "Create this one by hand")
        if first.isdigit() and last.isdigit() and int(first) > int(last):
            raise Invalid(f"the range {term} runs backwards, which crons read differently", "Write it as two ranges")
    parse_cron(expression)


def _split_at_percent(text: str) -> tuple[str, str | None]:
    """The command ends at the first bare %. The rest is its input, in which each % is a newline."""
    lines = re.sub(r"\\.|%", lambda token: {"%": "\n", "\\%": "%"}.get(token[0], token[0]), text)
    command, _, stdin = lines.partition("\n")
    command = re.sub(r"(?<![\\ \t])[ \t]+$", "", command)  # A backslash keeps the space after it.
    return command, (stdin.removesuffix("\n") + "\n" if stdin else None)
