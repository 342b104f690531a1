import json
import textwrap
import time
from datetime import UTC

import psutil

from ontick_registry.home import Home
from ontick_registry.instants import parse_instant

TEST_PATH = "/usr/local/bin:/usr/bin:/bin"


def at(text):
    return parse_instant(text, UTC)


def until(condition, *, seconds=45, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return answer


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def make_workflow(folder, front_matter="", steps=None):
    (folder / "steps").mkdir(parents=True, exist_ok=True)
    (folder / "manifest.md").write_text(f"---\n{front_matter}\n---\n# Notes\n")
    for name, text in (steps or {"1.sh": "true\n"}).items():
        (folder / "steps" / name).write_text(text)
    return folder


class Place:
    """A user's home folder with an Ontick home in it."""

    def __init__(self, user_home):
        self.user_home = user_home
        self.home = Home(user_home / ".app")
        self.home.prepare()
        self.configure()

    def configure(self, **settings):
        self.settings = settings
        lines = [
            f"{name} = {json.dumps(value)}\n"
            for name, value in {"path": TEST_PATH, "keep_awake": False, **settings}.items()
        ]
        self.home.config.write_text("".join(lines))

    def write(self, schedule_id, **fields):
        path = self.home.schedules / f"{schedule_id}.json"
        path.write_text(json.dumps(fields))
        return path

    def document(self, schedule_id):
        return json.loads((self.home.schedules / f"{schedule_id}.json").read_text())

    def lines(self, name):
        """The lines of a file that runs append to."""
        path = self.user_home / name
        return path.read_text().splitlines() if path.exists() else []

    def open_gate(self, name="gate"):
        (self.user_home / name).touch()


# A command that runs until the test calls `open_gate`.
GATED = "until [ -e ~/gate ]; do sleep 0.02; done"


def make_pipeline(place, text, name="pipeline.yaml"):
    (place.user_home / name).write_text(textwrap.dedent(text))
    return str(place.user_home / name)
