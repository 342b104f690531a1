"""Copies of approved commits, from which a remote workflow's manifest is read without git. Nothing runs from them."""

import os
from pathlib import Path

from ontick_registry.errors import Invalid
from ontick_registry.workflows.job import Job, compile_job, load_source
from ontick_registry.workflows.model import Header


def definition_path(job: Job, approved: Path) -> str | None:
    """Where the job's workflow is defined on disk, or would be once its commit is approved."""
    remote = job.remote
    if remote is None:
        return job.source
    return os.path.join(approved, remote.key(job.commit), remote.name) if job.commit else None


def header_of(job: Job, approved: Path) -> Header | None:
    """None for a remote workflow whose commit nobody has approved: its manifest is not read until then."""
    path = definition_path(job, approved)
    if job.source is None:
        return Header() if job.graph else compile_job(job).header
    try:
        if job.remote is None:
            return compile_job(job).header
        return load_source(path).header if path and os.path.exists(path) else None
    except Invalid as error:
        raise error.inside("source") from None
