"""/v1/hooks. Its route checks the schedule's own token, and takes no other."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from ontick_app.api.openapi import response_schema
from ontick_app.api.replies import json_response
from ontick_app.api.requests import Key, TheBackend, read_body
from ontick_app.api.tokens import HOOKS, bearer_token
from ontick_driver.usecases.programs import webhooks

router = APIRouter(prefix=HOOKS)

_ANY_BODY = {"requestBody": {"required": False, "content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}


@router.post("/{id}", status_code=202, responses=response_schema(webhooks.Accepted, 202), openapi_extra=_ANY_BODY)
async def receive_webhook(backend: TheBackend, request: Request, id: str, key: Key = None) -> Response:
    """Start the schedule, with the body on standard input. Its token is the bearer, or signs X-Hub-Signature-256."""
    bearer = bearer_token(request.scope)
    signature = dict(request.scope["headers"]).get(b"x-hub-signature-256", b"")
    if not (bearer or signature):
        raise webhooks.NotItsToken
    delivery = webhooks.Delivery(id, await read_body(request), bearer, signature, key)
    await backend.read(lambda space: webhooks.authenticate(space, delivery))
    return json_response(await backend.write(lambda space: webhooks.receive(space, delivery)), 202)
