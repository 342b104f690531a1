import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.chaos import SCALE, SEED


@pytest.mark.timeout(400 * SCALE)
@pytest.mark.parametrize(("scenario", "count"), [("kills", 1000), ("event_kills", 200)])
def test_aimed_kills(scenario, count):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", f"tests.chaos.{scenario}", str(count * SCALE), str(SEED)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr[-3000:]
