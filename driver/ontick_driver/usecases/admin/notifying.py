"""Trying the alert targets."""

from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from ontick_driver.alerts.sending import send
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.alerting import Notify, describe_address, parse_address
from ontick_registry.config import load_config
from ontick_registry.errors import OntickError
from ontick_registry.host.machine import host_name


class Delivery(Struct, frozen=True):
    target: str
    error: str | None


def send_test(space: Workspace, wanted: str | None) -> list[Delivery]:
    """To the default targets, to a schedule's, or to one address."""
    config = load_config(space.home.config)
    own = Notify()
    if wanted and ":" in wanted:
        own = Notify((parse_address(wanted),))
    elif wanted:
        own = space.find_runnable(wanted).notify or Notify()
    targets = own.over(config.notify).to
    if not targets:
        raise OntickError(
            f'There is nobody to tell. Add a line like notify = "ntfy://my-topic" to {space.home.config}.'
        )

    def attempt(target: str) -> Delivery:
        try:
            send(target, config, title=f"Ontick on {host_name()}: a test", body="Alerts will reach you here.")
        except OntickError as error:
            return Delivery(describe_address(target), str(error))
        return Delivery(describe_address(target), None)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(attempt, targets))
