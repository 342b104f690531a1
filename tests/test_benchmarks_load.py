"""CI runs no benchmark, so a renamed module would otherwise break them unseen."""

import importlib
from pathlib import Path

import pytest

_MODULES = sorted(path.stem for path in Path(__file__).with_name("bench").glob("[a-z]*.py"))


@pytest.mark.parametrize("name", _MODULES)
def test_a_benchmark_can_be_imported(name):
    module = importlib.import_module(f"tests.bench.{name}")
    assert all(map(callable, getattr(module, "BENCHMARKS", ())))
