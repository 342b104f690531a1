from collections.abc import Sequence

import apprise

from ontick_registry.errors import OntickError

_WEBHOOK_SECONDS = 20


def notify(urls: str | Sequence[str], *, title: str, body: str) -> None:
    """An address usually holds a key, so a message names only its scheme."""
    failures = []
    for url in [urls] if isinstance(urls, str) else urls:
        sender, scheme = apprise.Apprise(), url.partition("://")[0] if "://" in url else "that"
        if sender.add(url):
            if not sender.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT):
                failures.append(f"the {scheme} target did not take the message")
        elif scheme.lower() not in ("http", "https"):
            failures.append(f"Apprise does not understand the {scheme} address")
        elif trouble := _post(url, title, body):
            failures.append(f"the {scheme} target did not take the message ({trouble})")
    if failures:
        raise OntickError("; ".join(failures))


def _post(url: str, title: str, body: str) -> str | None:
    """To a webhook of no service that Apprise knows. Returns what went wrong."""
    import httpx

    message = {"title": title, "body": body, "text": f"{title}\n{body}".strip()}
    try:
        with httpx.stream("POST", url, json=message, timeout=_WEBHOOK_SECONDS) as response:
            return None if response.is_success else f"status {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return type(error).__name__
