"""A job: a body with everything that decides how it runs. Each run keeps a snapshot of its job."""

import os

from msgspec import Struct

from ontick_registry.durations import SECOND
from ontick_registry.errors import Invalid
from ontick_registry.gitref import GitRef, parse_ref
from ontick_registry.workflows.folder import load_folder
from ontick_registry.workflows.model import Header, Workflow
from ontick_registry.workflows.script import command_step, script_step


class Job(Struct, frozen=True, omit_defaults=True, gc=False):
    source: str | None = None
    command: str | None = None
    commit: str | None = None
    secrets: tuple[str, ...] = ()
    input: dict[str, object] | None = None
    env: dict[str, str] | None = None
    cwd: str | None = None
    timeout: int | None = None
    retries: int = 0
    retry_delay: int = 30 * SECOND

    @property
    def body(self) -> str:
        return self.source or self.command or ""

    @property
    def remote(self) -> GitRef | None:
        return parse_ref(self.source) if self.source and not os.path.isabs(self.source) else None


def compile_job(job: Job) -> Workflow:
    """For a local body. A remote one is compiled from its export."""
    if job.source:
        return load_source(job.source)
    return Workflow(Header(), (command_step(job.body, job.env or {}),))


def load_source(path: str) -> Workflow:
    try:
        if os.path.isdir(path):
            return load_folder(path)
        if os.path.basename(path).lower() == "manifest.md":
            return load_folder(os.path.dirname(path))
        if path.lower().endswith((".yaml", ".yml")):
            raise Invalid("this version of Ontick does not run pipelines", "Use a script or a folder", file=path)
        return Workflow(Header(id=os.path.basename(path)), (script_step(path),), files=(path,))
    except (FileNotFoundError, NotADirectoryError) as error:
        fix = (
            "Correct the path (in a schedule file, a relative one starts at your home), or use command for a shell line"
        )
        raise Invalid("there is no such file or folder", fix, file=error.filename or path) from None
    except OSError as error:
        raise Invalid(f"it cannot be read ({error.strerror})", "Check its permissions", file=error.filename) from None
