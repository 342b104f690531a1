"""YAML in which every scalar stays the text its author typed: `no`, `1.10`, `03:00` and dates are not guessed at."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from ontick_registry.errors import Invalid, repeated_field
from ontick_registry.text import pasting_fix

MAX_DEPTH = 40
MAX_VALUES = 200_000

# YAML reserves a leading * or @, which is how cron expressions often start. A mark put before it makes the value plain
# text, and is taken out of every scalar again, so that a script which holds such a line keeps it as typed.
_BEFORE_BARE_CRON = re.compile(r"(?<![^\r\n])[ -]*schedule[ \t]*:[ \t]+(?=@|\*(?!\w))", re.IGNORECASE)
_MARK = "\ufdd0"  # Unicode keeps this code point out of text, for such uses.
# Text pasted from a web page has spaces that YAML takes for letters: in the indent, or after a dash or a key's colon.
_ODD_SPACE = r"(?:-|[\w.-]+:)?[\u00a0\u2000-\u200a\u202f\u205f\u3000]"
_STARTS_WITH_ODD_SPACE = re.compile(_ODD_SPACE)
_LINE_WITH_ODD_SPACE = re.compile(rf" *(?:- +)*{_ODD_SPACE}")
_NUMBER_OR_TRUTH = re.compile(r"true|false|True|False|-?[0-9][0-9.]{0,20}")


class Unquoted(str):
    """A scalar written without quotes."""


def typed(value: object, *, as_text: bool = False) -> Any:
    """As plain data. What is unquoted becomes a number or truth value only if it would be written the same way back."""
    if isinstance(value, dict):
        return {str(key): typed(item, as_text=as_text) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item, as_text=as_text) for item in value]
    if isinstance(value, Unquoted) and not as_text and _NUMBER_OR_TRUTH.fullmatch(value):
        with suppress(ValueError):
            if json.dumps(parsed := json.loads(value.lower())) == value.lower():
                return parsed
    return str(value) if isinstance(value, Unquoted) else value


class Mapping(dict[str, object]):
    """A mapping that remembers the line of each key."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}


def parse_yaml(text: str, *, first_line: int = 1) -> object:
    marked = _BEFORE_BARE_CRON.sub(rf"\g<0>{_MARK}", text)
    try:
        return _Builder(yaml.parse(marked, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), first_line).document()
    except yaml.MarkedYAMLError as error:
        place = error.problem_mark
        if place and (line := _line_with_odd_space(marked, up_to=place.line)) is not None:
            raise _odd_space(line + first_line) from None
        rest = marked[place.index :] if place else ""
        usual = "Indent with spaces, and put quotes around text that contains a colon or starts with a symbol"
        line = place.line + first_line if place else None
        raise Invalid(f"this is not YAML ({error.problem})", pasting_fix(rest) or usual, line=line) from None
    except yaml.YAMLError:
        raise Invalid("the text contains a control character", "Remove it") from None


def _line_with_odd_space(text: str, *, up_to: int) -> int | None:
    """The parser stops some way after such a line, so this is the nearest one above. Lines count from 0."""
    lines = text.splitlines()[: up_to + 1]
    return max((number for number, line in enumerate(lines) if _LINE_WITH_ODD_SPACE.match(line)), default=None)


def _odd_space(line: int) -> Invalid:
    problem = "there is a non-breaking or other special space where YAML needs a plain one"
    return Invalid(problem, "Replace the non-breaking spaces with plain ones", line=line)


def _scalar(event: yaml.ScalarEvent) -> str | None:
    text = event.value.replace(_MARK, "")
    if event.style:
        return text
    return None if text.lower() in ("", "~", "null") else Unquoted(text)


class _Builder:
    """Builds from the parser's events, so that the limits apply before any depth or expansion is paid for."""

    def __init__(self, events: Iterator[yaml.Event], first_line: int) -> None:
        self._events = events
        self._first_line = first_line
        self._anchors: dict[str, tuple[object, int]] = {}
        self._size = 0
        self._last_scalar_line: int | None = None

    def document(self) -> object:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                documents.append(self._value(event, 0))
        documents = [document for document in documents if document is not None]
        if len(documents) > 1:
            raise Invalid("the file holds several YAML documents", "Keep one")
        return documents[0] if documents else None

    def _line(self, event: yaml.Event) -> int:
        return self._first_line + (event.start_mark.line if event.start_mark else 0)

    def _value(self, event: yaml.Event, depth: int) -> object:
        if isinstance(event, yaml.AliasEvent):
            value, size = self._aliased(event)
            self._count(size, event, depth)
            return value
        size_before = self._size
        self._count(1 + len(event.value) // 100 if isinstance(event, yaml.ScalarEvent) else 1, event, depth)
        if isinstance(event, yaml.ScalarEvent):
            self._refuse_odd_space(event)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until_end()]
        else:
            value = self._mapping(event, depth)
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _refuse_odd_space(self, event: yaml.ScalarEvent) -> None:
        """Only in what starts a line. Further on, and in quotes or a block, such a space is the author's text."""
        line = self._line(event)
        if line != self._last_scalar_line and not event.style and _STARTS_WITH_ODD_SPACE.match(event.value):
            raise _odd_space(line)
        self._last_scalar_line = line

    def _count(self, size: int, event: yaml.Event, depth: int) -> None:
        self._size += size
        if depth > MAX_DEPTH or self._size > MAX_VALUES:
            problem = f"the YAML nests over {MAX_DEPTH} deep or expands to over {MAX_VALUES:,} values"
            raise Invalid(problem, "Make it smaller", line=self._line(event))

    def _aliased(self, event: yaml.AliasEvent) -> tuple[object, int]:
        if event.anchor not in self._anchors:
            raise Invalid(f"*{event.anchor} refers to nothing", "Put quotes around it", line=self._line(event))
        return self._anchors[event.anchor]

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, start: yaml.Event, depth: int) -> Mapping:
        mapping = Mapping(self._line(start))
        inherited: list[Mapping] = []
        for event in self._until_end():
            key = self._value(event, depth + 1)
            value = self._value(next(self._events), depth + 1)
            if not isinstance(key, str):
                raise Invalid("a key must be text", "Put quotes around it", line=self._line(event))
            if isinstance(key, Unquoted) and _STARTS_WITH_ODD_SPACE.match(key):
                raise _odd_space(self._line(event))
            if key in mapping:
                raise repeated_field(key, line=self._line(event))
            bases = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(base, Mapping) for base in bases):
                inherited += [base for base in bases if isinstance(base, Mapping)]
            else:
                mapping[key] = value
                mapping.lines[key] = self._line(event)
        for base in inherited:
            for key in base:
                mapping.setdefault(key, base[key])
                mapping.lines.setdefault(key, base.lines[key])
        return mapping
