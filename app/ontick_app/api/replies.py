"""JSON answers, whole and in pages."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, TypeVar

from fastapi import Query
from starlette.responses import Response

from ontick_driver.usecases.views import as_json

View = TypeVar("View")

Limit = Annotated[int, Query(ge=1, le=1000, description="How many items a page holds.")]
Position = Annotated[int | None, Query(ge=1, le=2**62, description="The `next_cursor` of the page before.")]
PAGE = 25


def json_response(
    view: object, status: int = 200, headers: Mapping[str, str] | None = None, media_type: str = "application/json"
) -> Response:
    return Response(json.dumps(as_json(view)), status, headers, media_type)


def page(views: Sequence[View], limit: int, cursor_of: Callable[[View], object]) -> Response:
    """`views` holds one more than `limit` if there is another page."""
    cursor = str(cursor_of(views[limit - 1])) if len(views) > limit else None
    return json_response({"items": list(views[:limit]), "next_cursor": cursor})
