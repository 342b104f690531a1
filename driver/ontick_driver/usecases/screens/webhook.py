"""What a person needs in order to call a schedule's webhook."""

from msgspec import Struct

from ontick_driver.usecases.schedules.hooks import hook_of
from ontick_driver.usecases.workspace import Workspace

_ADVICE = (
    "POST to this path, with the token as a bearer token. "
    "It is served only while a worker listens: ontick work --listen 127.0.0.1:8080"
)


class Webhook(Struct, frozen=True):
    address: str
    token: str
    advice: str


def webhook_of(space: Workspace, schedule_id: str) -> Webhook:
    hook = hook_of(space.with_exact_ids(), schedule_id)
    return Webhook(hook.path, hook.token, _ADVICE)
