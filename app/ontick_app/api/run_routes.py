"""/v1/runs."""

import asyncio
import codecs
import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query
from starlette.responses import Response, StreamingResponse

from ontick_app.api.backend import Backend
from ontick_app.api.openapi import STREAM, fields_named, request_schema, response_schema
from ontick_app.api.replies import PAGE, Limit, Position, json_response, page
from ontick_app.api.requests import Body, Key, TheBackend
from ontick_driver.model.runs import Run, Status, Trigger
from ontick_driver.runner.logs import RunLog
from ontick_driver.usecases.programs import callers
from ontick_driver.usecases.programs.allowed_fields import RUN_FIELDS
from ontick_driver.usecases.runs import cancelling, lookup
from ontick_driver.usecases.views import RunView, as_json
from ontick_driver.usecases.workspace import Workspace

router = APIRouter(prefix="/v1/runs")

_POLL_SECONDS = 0.1
_POLLS_PER_PING = 150  # Proxies close a stream that stays quiet.


def accepted(space: Workspace, run: Run) -> Response:
    return json_response(lookup.run_view(space, run), 202, {"Location": f"/v1/runs/{run.id}"})


async def _view(backend: Backend, run_id: str) -> RunView:
    return await backend.read(lambda space: lookup.run_view(space, lookup.get_run(space, run_id)))


@router.post(
    "", status_code=202, responses=response_schema(RunView, 202), openapi_extra=request_schema(fields_named(RUN_FIELDS))
)
async def start_run(backend: TheBackend, body: Body, key: Key = None) -> Response:
    """Run a workflow or a stored graph once."""
    return await backend.write(
        lambda space: accepted(space, callers.start_workflow(space, body, backend.workflows, key=key))
    )


@router.get("", responses=response_schema(RunView, paged=True))
async def list_runs(
    backend: TheBackend,
    schedule: str | None = None,
    workflow: str | None = None,
    trigger: Trigger | None = None,
    status: Annotated[list[Status] | None, Query(max_length=20)] = None,
    tag: Annotated[list[str] | None, Query(max_length=20)] = None,
    limit: Limit = PAGE,
    cursor: Position = None,
) -> Response:
    """Newest first."""
    views = await backend.read(
        lambda space: lookup.list_runs(
            space,
            limit=limit + 1,
            schedule=schedule,
            workflow=workflow,
            tags=tag or (),
            trigger=trigger,
            statuses=status or (),
            identity=space.identity,
            before_seq=cursor,
        )
    )
    return page(views, limit, lambda view: view.seq)


@router.get("/{id}", responses=response_schema(RunView))
async def get_run(backend: TheBackend, id: str) -> Response:
    return json_response(await _view(backend, id))


@router.post("/{id}/cancel", status_code=202, responses=response_schema(RunView, 202))
async def cancel_run(backend: TheBackend, id: str) -> Response:
    return await backend.write(lambda space: accepted(space, cancelling.cancel_run(space, id)))


@router.get("/{id}/events", response_class=StreamingResponse, responses=STREAM)
async def follow_run(backend: TheBackend, id: str) -> Response:
    """A `run` event now and whenever it or a step changes, then `end`."""
    await _view(backend, id)
    return _stream(_changes(backend, id))


@router.get("/{id}/logs", response_class=StreamingResponse, responses=STREAM)
async def follow_log(
    backend: TheBackend, id: str, step: str | None = None, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> Response:
    """`log` events with `text`, from the start or from Last-Event-ID, then `end`."""
    log = await backend.read(lambda space: lookup.log_of(space, lookup.get_run(space, id), step))
    return _stream(_output(backend, id, log, last_event_id))


async def _changes(backend: Backend, run_id: str) -> AsyncIterator[str]:
    shown = None
    while shown is None or shown.finished_at is None:
        view = await _view(backend, run_id)
        yield "" if view == shown else _event("run", view)
        shown = view
    yield _event("end", shown)


async def _output(backend: Backend, run_id: str, log: RunLog, skip: int) -> AsyncIterator[str]:
    """An event's id counts the characters up to its end, and `skip` is the last id that the caller saw."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    sent = 0
    while True:
        view = await _view(backend, run_id)  # Before the log, so that nothing is written after the last read.
        chunks = log.read(view.attempt)
        while chunk := await asyncio.to_thread(next, chunks, b""):
            text = decoder.decode(chunk)
            start = sent
            sent += len(text)
            if sent > max(start, skip):
                yield f"id: {sent}\n" + _event("log", {"text": text[max(0, skip - start) :]})
        if view.finished_at is not None:
            yield _event("end", view)
            return
        yield ""


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(as_json(data))}\n\n"


def _stream(events: AsyncIterator[str]) -> Response:
    async def paced() -> AsyncIterator[str]:
        """An empty event means that there is nothing new yet."""
        quiet = 0
        async for event in events:
            quiet = 0 if event else quiet + 1
            if quiet % _POLLS_PER_PING == 0:
                yield event or ": ping\n\n"
            if not event:
                await asyncio.sleep(_POLL_SECONDS)

    return StreamingResponse(paced(), media_type="text/event-stream", headers={"Cache-Control": "no-store"})
