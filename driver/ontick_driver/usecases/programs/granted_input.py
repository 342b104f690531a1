"""A parameter that access names as `input.NAME` decides what a run may touch, so only a person gives it a value."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ontick_driver.transitions.access import access_in_force
from ontick_driver.usecases.programs.allowed_fields import NotAllowed
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import Invalid
from ontick_registry.schedules.build import build_job
from ontick_registry.schedules.fields import read_fields
from ontick_registry.workflows.access import INPUT_PREFIX, NONE, Access
from ontick_registry.workflows.access_comparison import includes, resolved
from ontick_registry.workflows.inputs import typed_input
from ontick_registry.workflows.job import Job
from ontick_registry.workflows.model import Header


class _Declared(NamedTuple):
    job: Job
    header: Header
    access: Access

    def value_of(self, name: str) -> object:
        given = self.job.input or {}
        return typed_input(self.header.parameters, {name: given[name]})[name] if name in given else None

    @property
    def resolved_access(self) -> Access:
        return resolved(self.access, self.header, self.job.input or {})


def require_no_wider_access(
    space: Workspace, document: Mapping[str, object], *, replacing: Mapping[str, object] | None = None
) -> None:
    """Such a parameter must be left out, or be left as it is in the schedule that a person made."""
    after = _declared(space, document)
    before = None
    with suppress(Invalid):
        before = _declared(space, replacing) if replacing else None
    for name in after.access.input_names:
        if after.value_of(name) != _value_granted(name, before, after):
            problem = "its value decides what the run may touch, so a program may not set or change it"
            raise NotAllowed(problem, "Have a person set it in a schedule, and run that", field=INPUT_PREFIX + name)
    if before and after.job.access and not includes(before.resolved_access, after.resolved_access):
        problem = "the defaults of that commit would widen the access that a person set"
        raise NotAllowed(problem, "Leave it as it is", field="resolved_sha")


def _declared(space: Workspace, document: Mapping[str, object]) -> _Declared:
    job = build_job(read_fields(document))
    header = space.header_of(job) or Header()
    return _Declared(job, header, access_in_force(space.ledger, job, header) or NONE)


def _value_granted(name: str, before: _Declared | None, after: _Declared) -> object:
    """The value that the same workflow was already granted in the same way, if any."""
    if before is None or before.job.body != after.job.body:
        return None
    grant = INPUT_PREFIX + name
    granted = before.access.write if grant in after.access.write else (*before.access.read, *before.access.write)
    return before.value_of(name) if grant in granted else None
