from ontick_registry.errors import OntickError


class UsageError(OntickError):
    """The command was called wrongly; it exits with 2."""
