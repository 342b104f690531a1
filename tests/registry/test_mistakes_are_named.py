"""A refusal names its cause, for what people bring from other schedulers and from web pages."""

import re

import pytest

from ontick_registry.cadence.cron_expression import parse_cron
from ontick_registry.errors import Invalid
from ontick_registry.workflows.yaml_text import parse_yaml


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("@every 5s", 'is an interval.*"every": "5s"'),
        ("@every 1h30m", "--every 1h30m"),
        ("@every_minute", '"every": "1m"'),
        ("@300", '"every": "300s"'),
        ("@daily backup.sh", "'backup.sh' follows @daily"),
        ("0 0 9 * * ? *", "the last is a year"),
        ("0 0 9 * * MON 2027-2030", "the last is a year"),
        ("0 9 * * ? 2027", "the last is a year"),
        ("0 9 * * * /usr/bin/backup", "looks like a command"),
        ("0 9 * * * echo hello", "'echo hello' follows the five time fields"),
    ],
)
def test_cron_expressions(expression, words):
    with pytest.raises(Invalid) as caught:
        parse_cron(expression)
    assert re.search(words, str(caught.value))


@pytest.mark.parametrize("weekday", ["MONDY", "mon-fry", "Mo", "FRI#9"])
def test_a_mistyped_weekday_is_not_called_a_command(weekday):
    with pytest.raises(Invalid, match="is not a valid weekday"):
        parse_cron(f"0 0 9 * * {weekday}")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("name:_a\nsteps: []\n", 1),
        ("id: a\nname:_a\nsteps: []\n", 2),
        ("id: a\nname:_a\n", 2),
        ("name:_a\n", 1),
        ("steps:_\n  - run: a\n", 1),
        ("steps:\n  - run:_echo a\n", 2),
        ("steps:\n  -_run: echo a\n", 2),
        ("env:\n  A:_b\n", 2),
        ("env: {A:_b}\n", 1),
        ("input:\n__name: a\n", 2),
    ],
)
@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
def test_a_non_breaking_space_in_yaml(text, line, space):
    with pytest.raises(Invalid, match="non-breaking") as caught:
        parse_yaml(text.replace("_", space))
    assert caught.value.line == line


def test_a_non_breaking_space_in_a_value_is_text():
    text = "name: Note:_a_b\nrun: |\n  x:_y\n  _z\ntags:\n  - 'a:_b'\n".replace("_", "\u00a0")
    assert parse_yaml(text) == {"name": "Note:\xa0a\xa0b", "run": "x:\xa0y\n\xa0z\n", "tags": ["a:\xa0b"]}
