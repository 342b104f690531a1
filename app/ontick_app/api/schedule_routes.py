"""/v1/schedules, and the inbox."""

from typing import Annotated

from fastapi import APIRouter, Header, Query
from starlette.responses import Response

from ontick_app.api.backend import Backend
from ontick_app.api.openapi import fields_named, request_schema, response_schema
from ontick_app.api.problems import Problem
from ontick_app.api.replies import PAGE, Limit, Position, json_response, page
from ontick_app.api.requests import Body, Key, Revision, TheBackend
from ontick_app.api.run_routes import accepted
from ontick_driver.usecases.inbox import items
from ontick_driver.usecases.programs import callers
from ontick_driver.usecases.programs.allowed_fields import SCHEDULE_FIELDS, as_callers_see
from ontick_driver.usecases.schedules import declare, listing, removal
from ontick_driver.usecases.views import LineView, RunView, ScheduleView, as_json
from ontick_driver.usecases.workspace import Workspace
from ontick_registry import values
from ontick_registry.errors import NotFound

router = APIRouter(prefix="/v1")

_PAUSE: dict[str, object] = {"reason": {"type": "string"}, "until": {"type": "string"}}


def _shown(backend: Backend, space: Workspace, schedule_id: str, status: int = 200, **more: object) -> Response:
    view = as_callers_see(listing.show_schedule(space, schedule_id), backend.workflows)
    body = as_json(view)
    assert isinstance(body, dict)
    return json_response(body | more, status, {"ETag": f'"{view.revision}"'} if view.revision else None)


def _written(backend: Backend, space: Workspace, written: declare.Written, status: int = 200) -> Response:
    return _shown(backend, space, written.id, status, changed=written.changed)


@router.get("/schedules", responses=response_schema(ScheduleView, paged=True))
async def list_schedules(backend: TheBackend, limit: Limit = PAGE, cursor: str | None = None) -> Response:
    """By id, each with its next slot."""
    views = await backend.read(lambda space: callers.page_of_schedules(space, after=cursor, limit=limit + 1))
    return page([as_callers_see(view, backend.workflows) for view in views], limit, lambda view: view.id)


@router.get("/schedules/{id}", responses=response_schema(ScheduleView))
async def get_schedule(backend: TheBackend, id: str) -> Response:
    """Its status, next eight slots and last decision. The ETag is its revision."""
    return await backend.read(lambda space: _shown(backend, space, id))


@router.put(
    "/schedules/{id}",
    responses=response_schema(ScheduleView, 200, 201),
    openapi_extra=request_schema(fields_named(SCHEDULE_FIELDS)),
)
async def put_schedule(
    backend: TheBackend,
    id: str,
    body: Body,
    revision: Revision,
    if_match: Annotated[str | None, Header(include_in_schema=False)] = None,
    if_none_match: Annotated[str | None, Header(description="* creates it.")] = None,
) -> Response:
    """Create with `If-None-Match: *`, or replace with `If-Match`."""
    creates = if_none_match == "*"
    replaces = if_match is not None
    if creates == replaces:
        raise Problem(428, "precondition_required", "Send either If-None-Match: * to create, or If-Match to update.")
    if "revision" in body:  # An earlier answer, sent back.
        body.pop("changed", None)

    def put(space: Workspace) -> Response:
        if creates:
            return _written(backend, space, callers.put_new(space, id, body, backend.workflows), 201)
        try:
            return _written(backend, space, callers.put_over(space, id, body, backend.workflows, revision=revision))
        except NotFound as error:
            raise Problem(412, "stale_revision", f"{error} Create it with If-None-Match: *.") from None

    return await backend.write(put)


@router.delete("/schedules/{id}", status_code=204)
async def delete_schedule(backend: TheBackend, id: str, revision: Revision) -> Response:
    """Its history stays, and a running run goes on."""
    await backend.write(lambda space: removal.remove(space, id, revision=revision))
    return Response(status_code=204)


@router.post(
    "/schedules/{id}/pause",
    responses=response_schema(ScheduleView),
    openapi_extra=request_schema(_PAUSE, required=False),
)
async def pause_schedule(backend: TheBackend, id: str, body: Body, revision: Revision) -> Response:
    given = {name: values.text(value) for name, value in values.known_fields(body.items(), _PAUSE) if value}
    return await backend.write(
        lambda space: _written(backend, space, declare.pause(space, id, **given, revision=revision))
    )


@router.post("/schedules/{id}/resume", responses=response_schema(ScheduleView))
async def resume_schedule(backend: TheBackend, id: str, revision: Revision) -> Response:
    return await backend.write(lambda space: _written(backend, space, declare.resume(space, id, revision=revision)))


@router.post("/schedules/{id}/run", status_code=202, responses=response_schema(RunView, 202))
async def run_schedule(
    backend: TheBackend,
    id: str,
    key: Key = None,
    alongside: Annotated[bool, Query(description="Even if it has a run in flight.")] = False,
) -> Response:
    return await backend.write(
        lambda space: accepted(space, callers.start_schedule(space, id, alongside=alongside, key=key))
    )


@router.get("/schedules/{id}/history", responses=response_schema(LineView, paged=True))
async def get_history(backend: TheBackend, id: str, limit: Limit = PAGE, cursor: Position = None) -> Response:
    """What became of each slot, newest first."""
    lines = await backend.read(lambda space: listing.schedule_history(space, id, limit=limit + 1, before_seq=cursor))
    return page(lines, limit, lambda line: line.seq)


@router.get("/inbox", responses=response_schema(items.ItemView, paged=True))
async def list_inbox(backend: TheBackend, limit: Limit = PAGE, cursor: Position = None) -> Response:
    """The open items, newest first. Only a person can answer them."""
    found = await backend.read(lambda space: items.page_of_items(space, limit=limit + 1, before_seq=cursor))
    return page(found, limit, lambda item: item.seq)


@router.get("/inbox/{id}", responses=response_schema(items.ItemView))
async def get_item(backend: TheBackend, id: str) -> Response:
    return json_response(await backend.read(lambda space: items.brief_view(space, items.find_item(space, id))))
