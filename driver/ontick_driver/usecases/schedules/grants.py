"""Checking a job's grants against the disk, as its next run would."""

from ontick_driver.runner.sandbox.grants import check_grants
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.config_in_force import config_in_force
from ontick_registry.workflows.access import Access
from ontick_registry.workflows.job import Job


def require_sound_grants(space: Workspace, access: Access | None, job: Job) -> None:
    """Raises Invalid for the first path that cannot be granted."""
    if access and (access.read or access.write):
        config, _ = config_in_force(space.home)
        check_grants(access, job.input or {}, home=space.home, secrets_dir=config.secrets_dir, cwd=job.cwd or "~")
