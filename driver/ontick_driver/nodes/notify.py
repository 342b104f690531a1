"""The `notify` node."""

from collections.abc import Sequence

from ontick_driver.alerts.targets import hand_over
from ontick_registry.errors import OntickError


def notify(urls: str | Sequence[str], *, title: str, body: str) -> None:
    """Every target is tried, whichever of them fail."""
    if isinstance(urls, str):
        urls = [urls]
    failures = []
    for url in urls:
        try:
            hand_over(url, title=title, body=body)
        except OntickError as error:
            failures.append(str(error))
    if failures:
        raise OntickError("; ".join(failures))
