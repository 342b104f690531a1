import time

import pytest

from ontick_driver.usecases.starting import run_now


@pytest.mark.parametrize("world", ["postgres"], indirect=True)
def test_no_run_is_taken_on_a_lease_that_the_wait_for_the_lock_used_up(world):
    driver = world.start()
    world.create(manual=True)
    run_now(world.space, "job")
    driver._fence_at = time.monotonic()
    driver._renewed_at = driver._fence_at - 20
    driver._pass()
    assert world.space.ledger.runs.taken() == []
    world.run_until(lambda: world.statuses() == ["succeeded"])
