"""Sending one message, in a child process: Apprise is large, and a target can hang."""

import json
import subprocess

from ontick_driver.alerts.failures import REFUSED_EXIT_CODE, NoResources, Refused
from ontick_driver.secrets.store import SecretStore
from ontick_registry.alerting import SECRET
from ontick_registry.config import Config
from ontick_registry.errors import OntickError, explain_os_error
from ontick_registry.host.processes import APART, own_module
from ontick_registry.host.shortage import shortage_of
from ontick_registry.text import one_line

SEND_SECONDS = 30


def resolved(address: str, config: Config) -> str:
    if "://" in address:
        return address
    name = address.removeprefix(SECRET)
    return SecretStore(config.secrets_dir).get([name])[name].strip()


def send(target: str, config: Config, *, title: str, body: str) -> None:
    """Raises Refused or NoResources, and a plain OntickError for what may be an outage."""
    try:
        done = subprocess.run(
            own_module("ontick_driver.alerts.send_child"),
            input=json.dumps({"url": resolved(target, config), "title": title, "body": body}).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's traceback could quote the address.
            timeout=SEND_SECONDS,
            **APART,
        )
    except subprocess.TimeoutExpired:
        raise OntickError(f"it did not answer within {SEND_SECONDS} s") from None
    except (OSError, RuntimeError) as error:  # On Windows, reading from a child takes a thread.
        if resource := shortage_of(error):
            raise NoResources(f"this machine is short of {resource}") from None
        raise OntickError(explain_os_error(error) if isinstance(error, OSError) else str(error)) from None
    if done.returncode:
        problem = one_line(done.stdout.decode(errors="replace").strip())[:300]
        kind = Refused if done.returncode == REFUSED_EXIT_CODE else OntickError
        raise kind(problem or f"the process that sends it ended with code {done.returncode}")
