import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.chaos import SCALE, SEED


@pytest.mark.timeout(400 * SCALE)
def test_a_thousand_aimed_kills():
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.chaos.kills", str(1000 * SCALE), str(SEED)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr[-3000:]
