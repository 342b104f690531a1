"""Errors as problem+json (RFC 9457). A `code` never changes; the words may."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ontick_app.api.replies import json_response
from ontick_driver.ledger.store import LedgerUnavailable
from ontick_driver.transitions.gates import Refused
from ontick_driver.usecases.programs.allowed_fields import NotAllowed, UnknownWorkflow
from ontick_driver.usecases.programs.callers import KeyReused, NoDriver, RunExpired
from ontick_driver.usecases.programs.webhooks import NotItsToken
from ontick_driver.usecases.runs.starting import InFlight
from ontick_driver.usecases.schedules.declare import StaleRevision
from ontick_registry.errors import Invalid, NotFound, OntickError, explain_os_error

_KINDS: dict[type[OntickError], tuple[int, str]] = {
    UnknownWorkflow: (404, "unknown_workflow"),
    NotFound: (404, "not_found"),
    InFlight: (409, "in_flight"),
    RunExpired: (410, "run_expired"),
    StaleRevision: (412, "stale_revision"),
    NotAllowed: (422, "not_allowed"),
    KeyReused: (422, "key_reused"),
    Invalid: (422, "invalid"),
    Refused: (429, "queue_full"),
    NoDriver: (503, "no_driver"),
    LedgerUnavailable: (503, "unavailable"),
    OntickError: (409, "refused"),
}


class Problem(Exception):
    def __init__(self, status: int, code: str, detail: str) -> None:
        self.status = status
        self.code = code
        self.detail = detail


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: object) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}
    wait = {"Retry-After": "5"} if status in (429, 503) else {}
    return json_response(body | more, status, {**wait, **(headers or {})}, "application/problem+json")


def _answer(_: Request, error: Exception) -> Response:
    match error:
        case Problem():
            return problem(error.status, error.code, error.detail)
        case HTTPException():
            return problem(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers)
        case RequestValidationError():
            first = error.errors()[0]
            field = next(part for part in reversed(first["loc"]) if isinstance(part, str))  # Not a place in a list.
            return problem(422, "invalid", f"{field}: {first['msg']}.", field=field)
        case NotItsToken():
            return problem(401, "unauthorized", str(error), {"WWW-Authenticate": "Bearer"})
        case OSError():
            return problem(503, "unavailable", explain_os_error(error))
    status, code = next(answer for kind, answer in _KINDS.items() if isinstance(error, kind))
    if isinstance(error, StaleRevision):
        return problem(status, code, str(error), {"ETag": f'"{error.current}"'}, revision=error.current)
    if isinstance(error, Invalid):
        return problem(status, code, str(error), field=error.field)
    return problem(status, code, str(error))


def answer_with_problems(app: FastAPI) -> None:
    for kind in (Problem, HTTPException, RequestValidationError, OSError, OntickError):
        app.add_exception_handler(kind, _answer)
