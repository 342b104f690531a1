"""Sending one message, in a child process: Apprise is large, and a target can hang."""

import json
import os
import subprocess

from ontick_driver.secrets.store import SecretStore
from ontick_registry.alerting import SECRET
from ontick_registry.config import Config
from ontick_registry.errors import OntickError
from ontick_registry.host.processes import APART, own_module
from ontick_registry.text import one_line

SEND_SECONDS = 30


def resolved(address: str, config: Config) -> str:
    if "://" in address:
        return address
    name = address.removeprefix(SECRET)
    return SecretStore(config.secrets_dir).get([name])[name].strip()


def send(target: str, config: Config, *, title: str, body: str) -> None:
    request = {"kind": "notify", "config": {"url": resolved(target, config), "title": title, "body": body}}
    env = {**os.environ, "ONTICK_NODE": json.dumps(request), "ONTICK_STEP_OUTPUT": os.devnull}
    try:
        done = subprocess.run(
            own_module("ontick_driver.nodes"),
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SEND_SECONDS,
            **APART,
        )
    except subprocess.TimeoutExpired:
        raise OntickError(f"it did not answer within {SEND_SECONDS} s") from None
    if done.returncode:
        raise OntickError(one_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])[:200])
