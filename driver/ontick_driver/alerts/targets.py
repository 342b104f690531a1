"""Handing one message to one target: a service that Apprise knows, or a plain webhook.

This changes how `ssl` and `requests` behave, so it is only for a process that does nothing else.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import urljoin

import apprise
import requests
import truststore
from apprise.conversion import convert_between

from ontick_driver.alerts.failures import Refused
from ontick_driver.alerts.shortening import shortened
from ontick_driver.system import http
from ontick_registry.errors import OntickError

_WEBHOOK_SECONDS = 20
_NTFY_BYTES = 4096  # The server's own limit, which is lower than Apprise's figure for it.
_WORTH_ANOTHER_TRY = (
    HTTPStatus.PROXY_AUTHENTICATION_REQUIRED,
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.MISDIRECTED_REQUEST,
    HTTPStatus.TOO_EARLY,
    HTTPStatus.TOO_MANY_REQUESTS,
)


def hand_over(url: str, *, title: str, body: str, is_alert: bool = False) -> None:
    """An alert is cut to the service's limit. An address usually holds a key, so an error names only its scheme."""
    scheme = url.partition("://")[0] if "://" in url else "that"
    # Apprise needs a thread to time a send, and an alert has its sender's time limit already.
    asset = apprise.AppriseAsset(service_timeout=0 if is_alert else None)
    if (service := apprise.Apprise.instantiate(url, asset=asset)) is not None:
        if is_alert and "overflow=" not in url:
            body = _fitted(service, title, body)
        _notify(service, scheme, title, body)
    elif scheme.lower() in ("http", "https"):
        _post(url, scheme, title, body)
    else:
        raise OntickError(f"Apprise does not understand the {scheme} address")


def _fitted(service: apprise.NotifyBase, title: str, body: str) -> str:
    """Measured in bytes, as markup if the service takes that, which is the strictest way that any of them counts."""
    markup = service.resolve_format(apprise.NotifyFormat.TEXT)

    def size_of(text: str) -> int:
        converted = convert_between(apprise.NotifyFormat.TEXT, markup, text)  # type: ignore[no-untyped-call]
        return len(converted.encode())

    limit = min(service.body_maxlen, _NTFY_BYTES) if service.service_name == "ntfy" else service.body_maxlen
    if service.title_maxlen <= 0 or service.overflow_amalgamate_title:
        limit -= size_of(title) + service.overflow_max_display_count_width + service.overflow_buffer
    service.overflow_mode = apprise.OverflowMode.TRUNCATE  # For the title, and for markup that the service adds.
    return shortened(body, limit, size_of)


def _notify(service: apprise.NotifyBase, scheme: str, title: str, body: str) -> None:
    _prepare_requests()
    sender = apprise.Apprise()
    sender.add(service)
    with _watching_responses() as statuses:
        was_taken = sender.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT)
    if not was_taken:
        raise _not_taken(scheme, statuses[-1] if statuses else None)


def _prepare_requests() -> None:
    """So that it trusts the same certificates and reads the same proxies as `system.http`."""
    truststore.inject_into_ssl()
    if certificates := os.environ.get("SSL_CERT_FILE"):
        os.environ.setdefault("REQUESTS_CA_BUNDLE", certificates)
    for name, value in list(os.environ.items()):
        if value and name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            os.environ[name] = http.standard_proxy_url(value)


@contextmanager
def _watching_responses() -> Iterator[list[int]]:
    """Apprise neither tells a response's status nor limits redirects. requests asks this method about each response."""
    statuses: list[int] = []
    usual = requests.Session.get_redirect_target

    def get_redirect_target(self: requests.Session, resp: requests.Response) -> str | None:
        statuses.append(resp.status_code)
        location = usual(self, resp)
        return location if location and _may_follow(resp, urljoin(resp.url, location)) else None

    requests.Session.get_redirect_target = get_redirect_target  # type: ignore[assignment, method-assign]
    try:
        yield statuses
    finally:
        requests.Session.get_redirect_target = usual  # type: ignore[method-assign]


def _may_follow(response: requests.Response, location: str) -> bool:
    if response.status_code in (HTTPStatus.TEMPORARY_REDIRECT, HTTPStatus.PERMANENT_REDIRECT):
        return http.stays_on_its_host(response.url, location)  # Many services take their key in the body.
    # After a 301 a POST would go on as a GET, and the message would count as sent.
    return not (response.status_code == HTTPStatus.MOVED_PERMANENTLY and response.request.method == "POST")


def _post(url: str, scheme: str, title: str, body: str) -> None:
    message = {"title": title, "body": body, "text": f"{title}\n{body}".strip()}
    try:
        with http.request("POST", url, json=message, seconds=_WEBHOOK_SECONDS) as response:
            status = response.status_code
    except http.RequestFailed as error:
        raise OntickError(f"the {scheme} target did not take the message ({error})") from None
    if not response.is_success:
        raise _not_taken(scheme, status)


def _not_taken(scheme: str, status: int | None) -> OntickError:
    problem = f"the {scheme} target did not take the message"
    if status is None or status < 300:
        return OntickError(problem)
    if status < 400:
        return OntickError(f"{problem} (status {status}, a redirect that is not followed). Give its new address")
    if status < 500 and status not in _WORTH_ANOTHER_TRY:
        return Refused(f"the {scheme} target refused the message (status {status})")
    return OntickError(f"{problem} (status {status})")
