"""The alert that the ledger cannot be written."""

import threading

from ontick_driver.ledger.store import LedgerUnavailable
from tests.support.common import until
from tests.support.targets import Target


def test_each_spell_of_trouble_is_told_once_and_a_hiccup_is_not(world, monkeypatch):
    def disk_is_full():
        raise LedgerUnavailable("The disk is full.")

    def trouble_for(length):
        """Returns once every alert that it caused has been answered."""
        with monkeypatch.context() as patch:
            patch.setattr(driver.ledger, "transaction", disk_is_full)
            for _ in range(length):
                world.pass_time("1s", settle=False)
                until(lambda: all(thread.name != "ledger alarm" for thread in threading.enumerate()))

    with Target() as target:
        world.configure(notify=target.url)
        driver = world.start()
        world.create(every="1s", notify=False)
        for _ in range(3):
            trouble_for(6)
            world.pass_time("1s")
        assert not target.received

        target.answer = lambda request: 200 if target.received else 503
        trouble_for(120)
        assert len(target.received) == 2 and target.titles() == ["the ledger cannot be written"]
        assert "The disk is full." in target.taken[0].text

        world.pass_time("1s")
        trouble_for(15)
        assert target.titles() == ["the ledger cannot be written"] * 2
