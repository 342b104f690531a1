"""`smoke.py PROGRAM`: an installed Ontick, or a bundle, fires a schedule in a throw-away home. For any system."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time


def smoke(program: str) -> None:
    def ask(*arguments: str) -> bytes:
        return subprocess.run([program, *arguments], check=True, stdout=subprocess.PIPE).stdout

    ask("next", "@daily", "--days-off", "holidays:FR,holidays:NYSE")
    ask("schedule", "create", "--command", "echo smoke", "--cron", "* * * * * *", "--tz", "Europe/Paris")
    with subprocess.Popen([program, "work", "--until-stdin-closes"], stdin=subprocess.PIPE):
        deadline = time.monotonic() + 60
        while not (runs := json.loads(ask("runs", "list", "--status", "succeeded", "--json"))):
            if time.monotonic() > deadline:
                sys.exit("Nothing fired within a minute.")
            time.sleep(0.2)
    if ask("runs", "logs", runs[0]["id"]).strip() != b"smoke":
        sys.exit("The run's log is wrong.")
    print("It fired.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["ONTICK_HOME"] = home
        smoke(shutil.which(sys.argv[1]) or sys.argv[1])
