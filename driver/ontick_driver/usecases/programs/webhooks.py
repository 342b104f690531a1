"""Taking in a webhook: checking its token, and recording its event."""

import hashlib
import hmac
import secrets
from typing import NamedTuple

from msgspec import Struct

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.events import Hook
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import Receipt
from ontick_driver.model.runs import Trigger
from ontick_driver.transitions.events import record_event
from ontick_driver.transitions.gates import Refused
from ontick_driver.usecases.programs.callers import KeyReused
from ontick_driver.usecases.views import Instant
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.durations import HOUR
from ontick_registry.errors import OntickError
from ontick_registry.text import counted

MOST_WAITING = 1000
# Those that are skipped or done no longer wait, but take room until retention comes by.
MOST_AN_HOUR = 10_000
MOST_MIB_AN_HOUR = 100

_NOBODYS_TOKEN = secrets.token_urlsafe(32)  # So that an unknown id is checked as a known one is.


class NotItsToken(OntickError):
    """It does not say whether there is such a schedule."""

    def __init__(self) -> None:
        super().__init__(
            "Send the token that `ontick schedule hook ID` prints, as Authorization: Bearer TOKEN or as the key of "
            "X-Hub-Signature-256."
        )


class Delivery(NamedTuple):
    schedule_id: str
    body: bytes
    bearer: bytes = b""
    signature: bytes = b""
    key: str | None = None  # Of idempotency.


class Accepted(Struct, frozen=True):
    schedule_id: str
    received_at: Instant
    is_repeat: bool  # Its idempotency key came before, so it starts nothing.


def authenticate(space: Workspace, delivery: Delivery) -> Hook:
    """It only reads, so a stranger's request never takes the claim lock."""
    schedule_id = delivery.schedule_id
    hook = space.ledger.hooks.get(schedule_id) if schedule_id.isprintable() else None
    token = (hook.token if hook else _NOBODYS_TOKEN).encode()
    signature = b"sha256=" + hmac.new(token, delivery.body, hashlib.sha256).hexdigest().encode()
    is_bearer = hmac.compare_digest(delivery.bearer, token)
    is_signed = hmac.compare_digest(delivery.signature.lower(), signature)
    if hook and (is_bearer or is_signed) and _takes_webhooks(space, schedule_id):
        return hook
    raise NotItsToken


def receive(space: Workspace, delivery: Delivery) -> Accepted:
    """The event and its receipt are one commit."""
    ledger = space.ledger
    schedule_id = delivery.schedule_id
    fingerprint = hashlib.sha256(delivery.body).hexdigest()
    with ledger.transaction():
        hook = authenticate(space, delivery)
        now = space.clock()
        key = delivery.key and f"{hook.id}\n{delivery.key}"  # Apart from the keys of other hooks, and of runs.
        if key and (receipt := ledger.receipts.get(key)):
            if receipt.fingerprint != fingerprint:
                raise KeyReused("This idempotency key came with another body before. Use a new key.")
            return Accepted(schedule_id, Instant(receipt.created_at), is_repeat=True)
        size = len(delivery.body)
        _count_against_the_limits(ledger, hook, size, now)
        record_event(ledger, schedule_id, Trigger.WEBHOOK, now, subject=counted(size, "byte"), body=delivery.body)
        if key:
            ledger.receipts.save(Receipt(space.identity, key, fingerprint, run_id="", created_at=now))
    ledger.wake_drivers()
    return Accepted(schedule_id, Instant(now), is_repeat=False)


def _takes_webhooks(space: Workspace, schedule_id: str) -> bool:
    """By the file, which a driver may not have seen yet. Events outlast a mistake in it."""
    entry = space.catalog.refresh(schedule_id)
    if entry and entry.error:
        return entry.identity in (None, space.identity)
    schedule = space.catalog.own_schedule(schedule_id)
    return bool(schedule and schedule.events and schedule.events.webhook)


def _count_against_the_limits(ledger: Ledger, hook: Hook, size: int, now: int) -> None:
    if ledger.history.count_waiting_events(hook.schedule_id) >= MOST_WAITING:
        raise Refused(Reason.QUEUE_FULL, f"{MOST_WAITING:,} events are waiting for this schedule. Try later.")
    if not 0 <= now - hook.hour_began_at < HOUR:
        ledger.hooks.update(hook, hour_began_at=now, requests=0, body_bytes=0)
    if hook.requests >= MOST_AN_HOUR or hook.body_bytes + size > MOST_MIB_AN_HOUR * 2**20:
        limits = f"{MOST_AN_HOUR:,} webhooks and {MOST_MIB_AN_HOUR} MiB"
        raise Refused(Reason.QUEUE_FULL, f"A schedule takes up to {limits} in an hour. Try later.")
    ledger.hooks.update(hook, requests=hook.requests + 1, body_bytes=hook.body_bytes + size)
