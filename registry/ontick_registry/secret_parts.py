"""Taking every part of a secret out of a message.

A library that refuses a value often quotes a piece of it, such as what it took for the port in an address. Masking a
log finds only whole values, so messages go through this too. It hides more than is needed rather than less, and so is
not for a job's own output.
"""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

HIDDEN = "***"

_SHORTEST_WORD = 3
_SHORTEST_PIECE = 4
_SHORTEST_SUBSTRING = 8

_SCHEME = re.compile(r"^[a-z][a-z0-9+]{1,15}://")
_WORD = re.compile(r"[^\W_]+")
_BETWEEN_SPACES = re.compile(r"[^\s(\[]\S*[^\s.,:;)\]]")
_QUOTED = (re.compile(r"'(?=([^']+)')"), re.compile(r'"(?=([^"]+)")'), re.compile(r"`(?=([^`]+)`)"))


class SecretParts:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._spellings = {_lower(spelling) for secret in secrets for spelling in _spellings_of(secret) if spelling}
        self._text = "\0".join(self._spellings)
        self._words = {word for word in _WORD.findall(self._text) if len(word) >= _SHORTEST_WORD}
        self._substrings = {
            self._text[start : start + _SHORTEST_SUBSTRING]
            for start in range(len(self._text) - _SHORTEST_SUBSTRING + 1)
        }

    def hide(self, message: str) -> str:
        if not self._text:
            return message
        pieces: list[str] = []
        shown_from = 0
        for start, end in sorted(self._spans_in(_lower(message))):
            between = message[shown_from:start]
            # Punctuation between two parts is probably the secret's too.
            if not pieces or re.search(r"[\w\s]", between):
                pieces += [between, HIDDEN]
            shown_from = max(shown_from, end)
        return "".join(pieces) + message[shown_from:]

    def _spans_in(self, message: str) -> Iterator[tuple[int, int]]:
        for spelling in self._spellings:
            start = message.find(spelling)
            while start >= 0:
                yield start, start + len(spelling)
                start = message.find(spelling, start + 1)
        for match in (*_WORD.finditer(message), *_BETWEEN_SPACES.finditer(message)):
            if match[0] in self._words or (len(match[0]) >= _SHORTEST_PIECE and match[0] in self._text):
                yield match.span()
        for pattern in _QUOTED:
            yield from (match.span(1) for match in pattern.finditer(message) if match[1] in self._text)
        for start in range(len(message) - _SHORTEST_SUBSTRING + 1):
            if message[start : start + _SHORTEST_SUBSTRING] in self._substrings:
                yield start, start + _SHORTEST_SUBSTRING


def _spellings_of(secret: str) -> Iterator[str]:
    """As Python, JSON and an address would spell it. The scheme of a secret address gives nothing away."""
    text = _SCHEME.sub("", secret)
    encoded = text.encode(errors="replace")
    yield from (text, unquote(text), quote(encoded), quote_plus(encoded))
    yield from (repr(text)[1:-1], ascii(text)[1:-1], repr(encoded)[2:-1], json.dumps(text)[1:-1])


def _lower(text: str) -> str:
    """Of the same length. Only the dotted capital I has a longer lower case."""
    return text.replace("\u0130", "i").lower()
