"""The entry point: finds the command, imports only that, and turns errors into messages and exit codes."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from ontick_app.cli.desktop import open_app
from ontick_app.cli.usage import UsageError
from ontick_registry.errors import OntickError, explain_os_error
from ontick_registry.text import printable

_COMMANDS = {
    "work": ("work:work", "Run a driver, which fires schedules until it is stopped."),
    "schedule": ("schedule:app", "Create, list, change and run schedules."),
    "runs": ("runs:app", "List, inspect and cancel runs."),
    "run": ("runs:run", "Run a workflow once, now, and wait for it."),
    "inbox": ("inbox:app", "Review and answer what needs your attention."),
    "trust": ("trust:app", "List and revoke approved commits."),
    "secret": ("secret:app", "Keep secrets for runs."),
    "next": ("inspect:next_slots", "Say what a cron expression or interval means, and list its slots."),
    "check": ("inspect:check", "Validate schedule files, workflows and settings."),
    "status": ("inspect:status", "Show the drivers online, what is next and what needs attention."),
    "schema": ("inspect:schema", "Print the JSON Schema of a schedule file, for editors."),
    "completion": ("completion:completion", "Print the completion script for a shell."),
}


def _version() -> str:
    from importlib.metadata import version

    return f"ontick {version('ontick')}"


def build_app() -> App:
    app = App(
        name="ontick",
        help="Run workflows on a schedule, with every slot accounted for. With no command, opens the app.",
        version=_version,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_int_as_exit_code_else_zero",
        suppress_keyboard_interrupt=False,
    )
    app.default(open_app)
    for place, (name, (target, summary)) in enumerate(_COMMANDS.items()):
        app.command(f"ontick_app.cli.{target}", name=name, help=summary, sort_key=place)
    return app


def invoke(arguments: Sequence[str]) -> int:
    try:
        return int(build_app()(arguments, exit_on_error=False, print_error=False))
    except (CycloptsError, UsageError) as error:
        return _fail(f"{error} (--help lists what it takes.)", 2)
    except OntickError as error:
        return _fail(str(error), 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails too.
        return 141
    except OSError as error:
        return _fail(explain_os_error(error), 1)
    except KeyboardInterrupt:
        return 130


def _fail(message: str, code: int) -> int:
    print(f"ontick: {printable(message)}", file=sys.stderr)
    return code


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # Or paths and commands would mean different bytes to different drivers.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(invoke(sys.argv[1:]))
