"""What a run tried to reach and could not."""

import threading
from dataclasses import dataclass
from enum import Enum

from ontick_registry.workflows.hosts import WEB_PORTS, HostGrant

_MOST = 50


class Why(Enum):
    NOT_GRANTED = "not_granted"
    PRIVATE_ADDRESS = "private_address"


@dataclass(frozen=True)
class Refusal:
    host: str  # A valid name or address, as `canonical_host` gives it.
    port: int | None  # None if the run was stopped at looking the name up.
    why: Why
    address: str | None = None  # The private address that the name resolved to.

    @property
    def grant(self) -> str:
        """The entry to add to `network` that would allow it."""
        return str(HostGrant(self.address or self.host, None if self.port in WEB_PORTS else self.port))


class Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        cause = f"resolves to the private address {refusal.address}" if refusal.address else "is not granted"
        super().__init__(f"{refusal.host} {cause}. Add {refusal.grant} to access.network")


class Refusals:
    """The first ones, in order. Those of one host that one grant would allow count as one. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: list[Refusal] = []

    def add(self, refusal: Refusal) -> None:
        with self._lock:
            if len(self._kept) == _MOST:
                return
            if not any(kept.host == refusal.host and kept.grant == refusal.grant for kept in self._kept):
                self._kept.append(refusal)

    def withdraw(self, refusal: Refusal) -> None:
        with self._lock:
            if refusal in self._kept:
                self._kept.remove(refusal)

    def all(self) -> tuple[Refusal, ...]:
        with self._lock:
            return tuple(self._kept)
