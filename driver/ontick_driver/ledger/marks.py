from ontick_driver.ledger.store import Store
from ontick_driver.model.slots import PauseOfAll


class Marks:
    """Named numbers that belong to a whole identity."""

    def __init__(self, store: Store, identity: str) -> None:
        self._store = store
        self._identity = identity

    def all(self) -> dict[str, int]:
        return dict(self._store.execute("SELECT name, value FROM marks WHERE queue = ?", (self._identity,)))

    def set(self, name: str, value: int) -> None:
        sql = "INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT (queue, name) DO UPDATE SET value = excluded.value"
        self._store.execute(sql, (self._identity, name, value))

    def pause_of_all(self) -> PauseOfAll:
        marks = self.all()
        return PauseOfAll(marks.get("all_paused_since", 0), marks.get("all_paused_until", 0))

    def set_pause_of_all(self, since: int, until: int) -> None:
        self.set("all_paused_since", since)
        self.set("all_paused_until", until)

    def plans_version(self) -> int:
        return self.all().get("plans_version", 0)

    def ask_for_new_plans(self) -> None:
        """Each driver then looks at every schedule again."""
        self.set("plans_version", self.plans_version() + 1)
