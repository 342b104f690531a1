"""Damage that leaves the ledger a sound SQLite file."""

import os
import sqlite3
from contextlib import closing

import pytest

from ontick_driver.usecases.inbox import list_items
from ontick_driver.usecases.starting import run_now
from tests.support.world import World


@pytest.fixture
def ledger_file(user_home):
    """Of a home whose one schedule has fired twice, and has a run queued."""
    with closing(World(user_home)) as before:
        before.start()
        before.create(command="echo $ONTICK_SCHEDULED_FOR >> ~/slots", every="1s")
        before.pass_time("2s")
        before.stop()
        run_now(before.space, "job")
    return before.home.state / "ledger.db"


def kinds_of_items_after_going_on(world):
    world.now += 2500
    world.start()
    world.pass_time("6s")
    assert len(world.lines("slots")) == len(set(world.lines("slots"))) > 3
    return [item.kind for item in list_items(world.space)]


@pytest.mark.parametrize(
    "garbling",
    [
        "cursors SET standing = 'lhve'",
        "cursors SET position = 'noise'",
        "cursors SET timing = 'every|1p00|UTC|0'",
        "cursors SET timing = CAST(x'ff' AS TEXT)",
        "runs SET job = '{command' WHERE finished_at IS NULL",
    ],
)
def test_a_field_that_makes_no_sense_has_the_ledger_set_aside(ledger_file, world, garbling):
    with closing(sqlite3.connect(ledger_file, isolation_level=None)) as database:
        database.execute(f"UPDATE {garbling}")
    assert kinds_of_items_after_going_on(world) == ["damaged"]


def test_an_emptied_ledger_is_not_taken_for_a_new_home(ledger_file, world):
    os.truncate(ledger_file, 0)
    assert kinds_of_items_after_going_on(world) == ["damaged"]


def test_a_deleted_ledger_is(ledger_file, world):
    ledger_file.unlink()
    assert kinds_of_items_after_going_on(world) == []
