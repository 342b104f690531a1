"""Reading from the person at the terminal, or from a pipe."""

import sys

from ontick_registry.text import printable


def ask(question: str) -> str:
    print(f"{printable(question)} ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def at_terminal() -> bool:
    return sys.stdin is not None and not sys.stdin.closed and sys.stdin.isatty()


def read_input(file: str, most: int) -> bytes:
    """Up to `most` bytes of a file, or of stdin for `-`. A closed stdin is an empty one."""
    if file == "-":
        return sys.stdin.buffer.read(most) if sys.stdin else b""
    with open(file, "rb") as stream:
        return stream.read(most)
