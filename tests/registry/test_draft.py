from functools import partial

import pytest

from ontick_registry.errors import Invalid
from ontick_registry.schedules.draft import edited, spelled_out
from ontick_registry.workflows import approved
from tests.support.common import make_workflow


@pytest.fixture
def header_of(tmp_path):
    return partial(approved.header_of, approved=tmp_path / "approved")


@pytest.mark.parametrize(
    ("document", "same", "other", "dependent"),
    [
        ({"source": "~/job.yaml", "as": "script"}, {"source": "job.yaml"}, {"source": "other.yaml"}, "as"),
        ({"node": "HTTP", "config": {"url": "https://a.invalid"}}, {"node": "http"}, {"node": "shell"}, "config"),
        ({"node": "http", "config": {"url": "https://a.invalid"}}, {"every": "1h"}, {"command": "true"}, "config"),
        (
            {"source": " git.invalid/a/b ", "resolved_sha": "a" * 40},
            {"source": "git.invalid/a/b"},
            {"source": "git.invalid/a/c"},
            "resolved_sha",
        ),
    ],
)
def test_only_another_body_drops_what_went_with_the_old_one(header_of, document, same, other, dependent):
    assert edited(document, same, header_of)[dependent] == document[dependent]
    assert dependent not in edited(document, other, header_of)


def test_a_flag_becomes_only_a_number_that_a_file_can_hold(tmp_path, header_of):
    folder = make_workflow(tmp_path / "flow", "input_schema: {properties: {top: {type: number}}}")

    def create(top):
        return spelled_out({"source": str(folder), "every": "1h", "input": {"top": top}}, header_of, machine_zone="UTC")

    assert create("2.5")["input"] == {"top": 2.5}
    for top in ("NaN", "Infinity", "1e999"):
        with pytest.raises(Invalid, match=r"input\.top: .* is not of type 'number'"):
            create(top)
