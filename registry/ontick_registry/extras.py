from importlib.util import find_spec

from ontick_registry.errors import OntickError


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise OntickError(f"This needs the `{extra}` extra. Install it with: pip install 'ontick[{extra}]'")
