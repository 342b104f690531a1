"""Characters with which text can look like one thing and run as another. A review spells them out and flags them."""

import re
import unicodedata
from collections.abc import Mapping

_NOT_PLAIN_ASCII = re.compile(r"[^\t\n -~]")
# Python calls these printable, though they are drawn as nothing: fillers, joiners, variation selectors and blanks.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U0001d159\U000e0100-\U000e01ef]"
)
# Letters and digits of these classes move the punctuation and numbers beside them.
_RIGHT_TO_LEFT = ("R", "AL", "AN")
_KINDS_NAMED = 5


def _is_invisible(character: str) -> bool:
    return not character.isprintable() or _BLANK.match(character) is not None


def _misleads(character: str) -> bool:
    return _is_invisible(character) or unicodedata.bidirectional(character) in _RIGHT_TO_LEFT


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # Stands for a byte that is not UTF-8.
        return f"\\x{ord(character) - 0xDC00:02x}"
    return ascii(character)[1:-1]


def revealed(code: str) -> str:
    """With an escape for each character that is invisible, reorders text or breaks a line, but for newline and tab."""
    return code.translate({ord(character): _escape(character) for character in _hidden_in(code)})


def revealed_line(name: str) -> str:
    return revealed(name).replace("\n", "\\n").replace("\t", "\\t")


def revealed_prose(text: str) -> str:
    """For one line that does not run, such as an author's name. Right-to-left letters stay as they are."""
    return _NOT_PLAIN_ASCII.sub(lambda match: _escape(match[0]) if _is_invisible(match[0]) else match[0], text)


def _hidden_in(code: str) -> list[str]:
    return list(filter(_misleads, dict.fromkeys(_NOT_PLAIN_ASCII.findall(code))))


def hidden_text_notes(code_by_name: Mapping[str, str]) -> list[str]:
    """A note that names each text with such characters, if there is one."""
    places = []
    for name, code in code_by_name.items():
        if hidden := _hidden_in(code):
            kinds = ", ".join(map(_escape, hidden[:_KINDS_NAMED]))
            more = " and more" if len(hidden) > _KINDS_NAMED else ""
            places.append(f"{revealed_line(name)} ({kinds}{more})")
    if not places:
        return []
    return [f"Characters that are invisible, reorder text or break a line are spelled out in {', '.join(places)}."]
