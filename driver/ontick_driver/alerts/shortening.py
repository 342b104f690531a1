"""Cutting a message down to a limit."""

from bisect import bisect_right
from collections.abc import Callable

_GAP = "\n[…]\n"


def shortened(text: str, limit: int, size_of: Callable[[str], int] = len) -> str:
    """The middle goes: the start of an alert says what happened, and the end of a log says why."""
    if size_of(text) <= limit:
        return text

    def keeping(characters: int) -> str:
        head = characters // 3
        tail = characters - head
        return text[:head] + _GAP + text[len(text) - tail :]

    too_many = bisect_right(range(len(text)), limit, key=lambda characters: size_of(keeping(characters)))
    return keeping(max(0, too_many - 1))
