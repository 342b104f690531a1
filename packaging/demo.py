"""`make demo`: the example workflows under a real driver, in a home that is thrown away afterwards."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

ONTICK = [sys.executable, "-m", "ontick_app"]
EXAMPLES = Path(str(files("ontick_resources") / "examples"))


def show(*arguments: object, check: bool = True) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n$ ontick {shlex.join(words).replace(str(EXAMPLES), 'examples')}", flush=True)
    subprocess.run([*ONTICK, *words], check=check, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)


def ask(*arguments: str) -> Any:
    return json.loads(subprocess.run([*ONTICK, *arguments, "--json"], check=True, capture_output=True).stdout)


def until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 60
    while not (answer := condition()):
        if time.monotonic() > deadline:
            sys.exit("The demo waited a minute for something that should have happened.")
        time.sleep(0.2)
    return answer


def succeeded(schedule: str) -> Any:
    return ask("runs", "list", "--schedule", schedule, "--status", "succeeded")


def local_schedules(home: Path) -> None:
    show("schedule", "create", EXAMPLES / "heartbeat.sh", "--id", "heartbeat", "--every", "2s")
    report = ("--id", "report", "--cron", "*/3 * * * * *", "--input", f"folder={EXAMPLES}")
    show("schedule", "create", EXAMPLES / "disk-report", *report)
    show("schedule", "create", "--command", "sleep 2.5", "--id", "slow", "--every", "1s")
    (home / "schedules" / "typo.json").write_text('{"command": "date", "every": "1h", "enabeld": false}')
    until(lambda: len(succeeded("heartbeat")) >= 2 and succeeded("report") and succeeded("slow"))
    show("schedule", "list")
    show("schedule", "history", "slow")
    show("runs", "list", "--limit", "6")
    show("runs", "logs", succeeded("report")[0]["id"])


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="ontick-demo-") as folder:
        os.environ["ONTICK_HOME"] = folder
        print("$ ontick work &", flush=True)
        driver = subprocess.Popen([*ONTICK, "work"], stderr=subprocess.DEVNULL)
        try:
            until(lambda: ask("status")["online"])
            local_schedules(Path(folder))
            show("status")
        finally:
            driver.terminate()
            driver.wait()
    print("\nThe driver has drained, and its home is gone.")


if __name__ == "__main__":
    main()
