"""The `code` node, which runs Python."""

import json
import linecache
import os
import sys
import traceback
from collections.abc import Mapping

from ontick_registry.errors import OntickError

_FILE = "<code node>"


def run_code(code: str, *, args: Mapping[str, object], steps: Mapping[str, object]) -> object:
    """The result is whatever the code assigns to `output`."""
    names = {"__name__": "__main__", "input": json.loads(os.environ["ONTICK_INPUT"]), "args": args, "steps": steps}
    linecache.cache[_FILE] = len(code), None, code.splitlines(keepends=True), _FILE
    try:
        exec(compile(code, _FILE, "exec"), names)
    except Exception as error:
        frames = traceback.format_tb(error.__traceback__)[1:]
        print("".join(frames), end="", file=sys.stderr)
        raise OntickError(f"{type(error).__name__}: {error}") from None
    return names.get("output")
