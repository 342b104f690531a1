"""What the app needs to show a review, and to go on after one."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ontick_driver.usecases.admin.secrets import stored_secrets, unset_secrets
from ontick_driver.usecases.inbox import trust
from ontick_driver.usecases.inbox.items import ItemView, show_item
from ontick_driver.usecases.inbox.terms import NO_CHOICES, Choices
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import Invalid


class ItemReview(Struct, frozen=True):
    item: ItemView
    unset_secrets: list[str]  # Of those that its schedule would get.
    own_secrets: list[str]  # Any of which may stand in for one that the workflow asks for.


def review_item(
    space: Workspace, item_id: str, *, choices: Choices = NO_CHOICES, inputs: Mapping[str, object] | None = None
) -> ItemReview:
    item = show_item(space, item_id, choices=choices, inputs=inputs)
    own = []
    with suppress(Invalid):
        own = sorted(stored_secrets(space))
    return ItemReview(item, unset_secrets(space, item.secrets), own)


def accept_offer(space: Workspace, offer: trust.Offer, choices: Choices) -> trust.Offer:
    """Returns the offer as it then stands."""
    trust.accept(space, offer, offer.commit.sha, choices)
    return trust.with_choices(space, replace(offer, trusted=True), NO_CHOICES)
