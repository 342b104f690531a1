"""The failures to send that are not an outage of the target."""

from ontick_registry.errors import OntickError

REFUSED_EXIT_CODE = 3  # How the sending process tells of a refusal.


class Refused(OntickError):
    """The target is up and has turned the message down, so sending it again would not help."""


class NoResources(OntickError):
    """This machine had no process, thread, descriptor or memory to spare, so the target was never asked."""
