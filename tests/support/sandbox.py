"""For the tests that start a real sandbox, which a default container, for one, does not allow."""

import sys

import pytest

from ontick_driver.system.confinement import obstacle

_WHY_NOT = obstacle() if sys.platform == "linux" else "only Linux's sandbox is tested"

needs_a_sandbox = pytest.mark.skipif(_WHY_NOT is not None, reason=f"this machine cannot confine a run: {_WHY_NOT}")
