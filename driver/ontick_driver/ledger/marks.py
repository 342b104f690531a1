from ontick_driver.ledger.store import Store


class Marks:
    """Named numbers that belong to a whole queue."""

    def __init__(self, store: Store, queue: str) -> None:
        self._store, self._queue = store, queue

    def all(self) -> dict[str, int]:
        return dict(self._store.execute("SELECT name, value FROM marks WHERE queue = ?", (self._queue,)))

    def set(self, name: str, value: int) -> None:
        sql = "INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT (queue, name) DO UPDATE SET value = excluded.value"
        self._store.execute(sql, (self._queue, name, value))

    def standstill(self) -> tuple[int, int]:
        """From when until when all schedules are, or last were, paused."""
        marks = self.all()
        return marks.get("all_paused_since", 0), marks.get("all_paused_until", 0)

    def set_standstill(self, since: int, until: int) -> None:
        self.set("all_paused_since", since)
        self.set("all_paused_until", until)

    def plans_version(self) -> int:
        return self.all().get("plans_version", 0)

    def ask_for_new_plans(self) -> None:
        """Each driver then looks at every schedule again."""
        self.set("plans_version", self.plans_version() + 1)
