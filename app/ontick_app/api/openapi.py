"""The shapes of bodies, for the OpenAPI document. They come from the views and fields themselves."""

from typing import Any

import msgspec
from fastapi import FastAPI

from ontick_driver.usecases.inbox.items import ItemView
from ontick_driver.usecases.programs.webhooks import Accepted
from ontick_driver.usecases.views import LineView, RunView, ScheduleView
from ontick_registry.schedules.fields import FIELDS

_REF = "#/components/schemas/{name}"
_TEXT = {"type": "string"}
_PROBLEM = {
    "type": "object",
    "properties": {"status": {"type": "integer"}, "code": _TEXT, "title": _TEXT, "detail": _TEXT},
    "required": ["status", "code", "detail"],
}


def response_schema(view: type, *statuses: int, paged: bool = False) -> dict[int | str, dict[str, Any]]:
    shape: dict[str, object] = {"$ref": _REF.format(name=view.__name__)}
    if paged:
        parts = {"items": {"type": "array", "items": shape}, "next_cursor": {"type": ["string", "null"]}}
        shape = {"type": "object", "properties": parts, "required": list(parts)}
    return {status: {"content": {"application/json": {"schema": shape}}} for status in statuses or (200,)}


def fields_named(names: tuple[str, ...]) -> dict[str, object]:
    return {name: {**FIELDS[name].shape, "description": FIELDS[name].description} for name in names}


def request_schema(properties: dict[str, object], *, required: bool = True) -> dict[str, object]:
    shape = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": shape}}}}


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {"description": "A problem", "content": {"application/problem+json": {"schema": _PROBLEM}}}
}
STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {"schema": _TEXT}}}}


def complete(app: FastAPI) -> None:
    _, shapes = msgspec.json.schema_components(
        (ScheduleView, LineView, RunView, ItemView, Accepted),
        schema_hook=lambda kind: (
            {"description": "Any JSON."} if kind is object else {"type": "string", "format": "date-time"}
        ),
        ref_template=_REF,
    )
    del shapes["ScheduleView"]["properties"]["declared"]  # Its keys stand beside the others.
    document = app.openapi()
    document["components"] = {"schemas": shapes, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    document["security"] = [{"token": []}]
    document["paths"]["/healthz"]["get"]["security"] = []
