"""Procrastinate's job manager, on the ledger's own connection: a run and its job change in one commit."""

from collections.abc import Coroutine
from typing import Any, TypeVar

from procrastinate.connector import BaseConnector
from procrastinate.manager import JobManager
from psycopg.types.json import Jsonb

from ontick_driver.ledger.postgres.store import PostgresStore

Result = TypeVar("Result")


def job_manager(store: PostgresStore) -> JobManager:
    return JobManager(_Connector(store))


def run_synchronously(call: Coroutine[Any, Any, Result]) -> Result:
    """For fetching and finishing a job and for heartbeats, which the manager has only as coroutines.

    Over this connector they never suspend, so they need no event loop.
    """
    try:
        call.send(None)
    except StopIteration as done:
        result: Result = done.value
        return result
    raise AssertionError("the job manager suspended")


class _Connector(BaseConnector):
    def __init__(self, store: PostgresStore) -> None:
        self._store = store

    def get_sync_connector(self) -> BaseConnector:
        return self

    def execute_query_all(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return self._store.execute_named(query, {name: _adapted(value) for name, value in arguments.items()})

    def execute_query_one(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_all(query, **arguments)[0]

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        self.execute_query_all(query, **arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_one(query, **arguments)


def _adapted(value: object) -> object:
    if isinstance(value, list | tuple):
        items = [_adapted(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return Jsonb(value) if isinstance(value, dict) else value
