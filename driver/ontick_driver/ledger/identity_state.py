"""What is stored about an identity as a whole: its pause of all, its plans' version, and retention's progress."""

from ontick_driver.ledger.store import Store
from ontick_driver.model.slots import PauseOfAll


class IdentityState:
    """Each value is a named number, in the table `marks`."""

    def __init__(self, store: Store, identity: str) -> None:
        self._store = store
        self._identity = identity

    def all(self) -> dict[str, int]:
        return dict(self._store.execute("SELECT name, value FROM marks WHERE queue = ?", (self._identity,)))

    def set(self, name: str, value: int) -> None:
        sql = "INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT (queue, name) DO UPDATE SET value = excluded.value"
        self._store.execute(sql, (self._identity, name, value))

    def pause_of_all(self) -> PauseOfAll:
        numbers = self.all()
        return PauseOfAll(numbers.get("all_paused_since", 0), numbers.get("all_paused_until", 0))

    def set_pause_of_all(self, since: int, until: int) -> None:
        self.set("all_paused_since", since)
        self.set("all_paused_until", until)

    def pruned_until(self) -> int | None:
        return self.all().get("pruned_until")

    def set_pruned_until(self, instant: int) -> None:
        self.set("pruned_until", instant)

    def plans_version(self) -> int:
        return self.all().get("plans_version", 0)

    def ask_for_new_plans(self) -> None:
        """Each driver then looks at every schedule again."""
        self.set("plans_version", self.plans_version() + 1)
