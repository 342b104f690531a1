"""Sending one message, in a child process: Apprise is large, and a target can hang."""

import json

from ontick_driver.alerts.failures import REFUSED_EXIT_CODE, NoResources, Refused
from ontick_driver.secrets.store import SecretStore
from ontick_registry.alerting import SECRET
from ontick_registry.config import Config
from ontick_registry.errors import OntickError, explain_os_error
from ontick_registry.host.commands import CommandTimedOut, run_command
from ontick_registry.host.processes import own_module
from ontick_registry.host.shortage import shortage_of
from ontick_registry.text import one_line

SEND_SECONDS = 30


def resolved(address: str, config: Config) -> str:
    """The address itself, or the value of the secret that it names."""
    if "://" in address:
        return address
    name = address.removeprefix(SECRET)
    return SecretStore(config.secrets_dir).get([name])[name].strip()


def send(target: str, config: Config, *, title: str, body: str) -> None:
    """Raises Refused or NoResources, and a plain OntickError for what may be an outage."""
    try:
        request = {"url": resolved(target, config), "title": title, "body": body}
        result = run_command(
            own_module("ontick_driver.alerts.send_child"),
            seconds=SEND_SECONDS,
            stdin=json.dumps(request).encode(),
            discard_stderr=True,  # A library's traceback could quote the address.
        )
    except CommandTimedOut:
        raise OntickError(f"it did not answer within {SEND_SECONDS} s") from None
    except (OSError, RuntimeError) as error:  # On Windows, reading from a child takes a thread.
        if resource := shortage_of(error):
            raise NoResources(f"this machine is short of {resource}") from None
        raise OntickError(explain_os_error(error) if isinstance(error, OSError) else str(error)) from None
    if result.exit_code == 0:
        return
    problem = one_line(result.stdout_text)[:300] or f"the process that sends it ended with code {result.exit_code}"
    if result.exit_code == REFUSED_EXIT_CODE:
        raise Refused(problem)
    raise OntickError(problem)
