"""Setting, listing and removing secrets. No use case returns a value."""

from contextlib import suppress

from msgspec import Struct

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.records import SecretName
from ontick_driver.secrets.store import SecretStore
from ontick_driver.usecases.views import Instant
from ontick_driver.usecases.workspace import Workspace, queue_for
from ontick_registry import values
from ontick_registry.config import load_config
from ontick_registry.errors import Invalid, NotFound, OntickError


class SecretView(Struct, frozen=True):
    name: str
    kept_in: str
    set_at: Instant | None
    used_by: list[str]


def _store(space: Workspace) -> SecretStore:
    return SecretStore(load_config(space.home.config).secrets_dir)


def _on_this_host(space: Workspace) -> Ledger:
    """The names in a keyring are the host's, never a pool's."""
    return space.ledger.for_queue(queue_for(None))


def set_secret(space: Workspace, name: str, value: str) -> None:
    name, store = values.secret_name(name), _store(space)
    if not value:
        raise OntickError(f"No value was given for {name}.")
    store.set(name, value)
    if store.folder is None:
        with _on_this_host(space).transaction():
            _on_this_host(space).secret_names.save(SecretName(space.queue, name, space.clock()))


def remove_secret(space: Workspace, name: str) -> None:
    name, store = values.secret_name(name), _store(space)
    existed = store.delete(name)
    noted = [row for row in _on_this_host(space).secret_names.all() if row.name == name and store.folder is None]
    with _on_this_host(space).transaction():
        for row in noted:
            _on_this_host(space).secret_names.delete(row)
    if not existed and not noted:
        raise NotFound(f"There is no secret {name}. See `ontick secret list`.")


def stored_secrets(space: Workspace) -> dict[str, tuple[str, int]]:
    """Where each is kept, and since when."""
    store, found = _store(space), {}
    if store.folder is None:
        found = {row.name: ("keyring", row.set_at) for row in _on_this_host(space).secret_names.all()}
    for folder in (store.folder, store.credentials):
        for file in folder.glob("*") if folder else ():
            with suppress(Invalid, OSError):
                found[values.secret_name(file.name)] = str(folder), file.stat().st_mtime_ns // 1_000_000
    return found


def list_secrets(space: Workspace) -> list[SecretView]:
    found = stored_secrets(space)
    schedules = [entry.schedule for _, entry in sorted(space.catalog.load().items()) if entry.schedule]
    return [
        SecretView(name, place, Instant(at), [schedule.id for schedule in schedules if name in schedule.job.secrets])
        for name, (place, at) in sorted(found.items())
    ]
