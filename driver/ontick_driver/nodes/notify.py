from collections.abc import Sequence

import apprise

from ontick_registry.errors import OntickError


def notify(urls: str | Sequence[str], *, title: str, body: str) -> None:
    """An address usually holds a key, so a message names only its scheme."""
    failures = []
    for url in [urls] if isinstance(urls, str) else urls:
        sender, scheme = apprise.Apprise(), url.partition("://")[0] if "://" in url else "that"
        if not sender.add(url):
            failures.append(f"Apprise does not understand the {scheme} address")
        elif not sender.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT):
            failures.append(f"the {scheme} target did not take the message")
    if failures:
        raise OntickError("; ".join(failures))
