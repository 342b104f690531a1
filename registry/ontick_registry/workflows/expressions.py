"""The expressions of a pipeline: Jinja's, in its sandbox, cut down so that none can be slow or large."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import StrictUndefined, TemplateError, Undefined, meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ontick_registry.errors import Invalid, quoted, suggest
from ontick_registry.values import as_text

NAMES = ("input", "steps", "run", "secrets", "success", "failure", "always")
_MAX_LENGTH = 1000
_MAX_SIZE = 2_000_000
_PLACEHOLDER = re.compile(r"\$?\{\{(.*?)\}\}", re.DOTALL)
_FILTERS = "abs default d first float int last length count lower max min round sort string sum trim upper"
_METHODS = ("startswith", "endswith", "split", "splitlines", "strip", "lower", "upper", "get")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "%"))

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Mapping) and attribute in obj:  # `input.items` is the parameter, not the method.
            return obj[attribute]
        if isinstance(obj, Undefined) or (attribute in _METHODS and isinstance(obj, str | Mapping)):
            return super().getattr(obj, attribute)
        return self.undefined(hint=f"there is no {attribute!r} there")

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return attr in _METHODS

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or not all(isinstance(side, int | float) and abs(side) < 1e30 for side in (left, right)):
            raise SecurityError("* and % work on numbers only, and ** not at all")
        return super().call_binop(context, operator, left, right)


def _join(items: Any, separator: str = "") -> str:
    if len(items) * len(separator) + len(str(items)) > _MAX_SIZE:
        raise SecurityError("the result would be too large")
    return separator.join(map(as_text, items))


def _to_json(value: object) -> str:
    if len(text := json.dumps(value, ensure_ascii=False)) > _MAX_SIZE:
        raise SecurityError("the result would be too large")
    return text


def _round(number: float, digits: int = 0) -> float:
    return round(number, max(-30, min(30, digits)))


_SANDBOX = _Sandbox(undefined=StrictUndefined, optimized=False)
_SANDBOX.globals.clear()
_SANDBOX.filters = {name: _SANDBOX.filters[name] for name in _FILTERS.split()}
_SANDBOX.filters |= {
    "join": _join,
    "string": lambda value: value if isinstance(value, str) else _to_json(value),
    "round": _round,
    "tojson": _to_json,
    "fromjson": json.loads,
}


class Expression(NamedTuple):
    text: str
    compute: Callable[..., object]
    steps: frozenset[str]
    reads_status: bool

    def value(self, context: Mapping[str, object]) -> object:
        try:
            value = self.compute(**context)
            json.dumps(value, default=_refuse)  # Finds an undefined name, however deep in the value.
        except Exception as error:  # Any filter can meet any value.
            raise Invalid(f"{quoted(self.text)} has no value ({error})", "Check it, or add | default(...)") from None
        return value


def _refuse(value: object) -> None:
    raise TypeError(f"{str(value) and 'it is not data'}")


@lru_cache(maxsize=4096)
def compile_expression(text: str) -> Expression:
    text = text.strip()
    if len(text) > _MAX_LENGTH:
        raise Invalid(f"an expression is over {_MAX_LENGTH:,} characters", "Move the work to a code node")
    source = re.sub(r"\bsteps\.(\w+(?:-[A-Za-z_]\w*|-\d+(?=[.-]))+|\d\w*)", r"steps['\1']", text)
    try:
        compute = _SANDBOX.compile_expression(source, undefined_to_none=False)
        tree = _SANDBOX.parse(f"{{{{ {source} }}}}")
    except (TemplateError, RecursionError, SyntaxError) as error:
        fix = (
            f"Use one of {', '.join(_SANDBOX.filters)}" if "filter" in str(error) else "Write and, or and not as words"
        )
        raise Invalid(f"{quoted(text)} is not an expression ({str(error).rstrip('.')})", fix) from None
    for name in meta.find_undeclared_variables(tree) - set(NAMES):
        raise Invalid(f"{quoted(name)} means nothing here", suggest(name, NAMES, "Put quotes around text"))
    for test in (
        node for node in tree.find_all((nodes.Filter, nodes.Test)) if isinstance(node, nodes.Filter | nodes.Test)
    ):
        if test.name not in (_SANDBOX.filters if isinstance(test, nodes.Filter) else _SANDBOX.tests):
            raise Invalid(
                f"there is no filter or test {quoted(test.name)}", f"Use one of {', '.join(_SANDBOX.filters)}"
            )
    lookups = list(_lookups(tree))
    if any(key.startswith("__") for _, key in lookups):
        raise Invalid(f"{quoted(text)} reaches outside the sandbox", "Use only the pipeline's own data")
    called = {node.name for node in tree.find_all(nodes.Name)} & {"success", "failure", "always"}
    of_a_step = any(key in ("status", "exit_code") and _owner(owner) == "steps" for owner, key in lookups)
    steps = frozenset(key for owner, key in lookups if isinstance(owner, nodes.Name) and owner.name == "steps")
    return Expression(text, compute, steps, bool(called) or of_a_step)


def _lookups(tree: nodes.Node) -> Iterator[tuple[nodes.Node, str]]:
    for node in tree.find_all((nodes.Getattr, nodes.Getitem)):
        if isinstance(node, nodes.Getattr):
            yield node.node, node.attr
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
            yield node.node, str(node.arg.value)


def _owner(node: nodes.Node) -> str | None:
    """For `steps.probe`, `steps`."""
    inner = node.node if isinstance(node, nodes.Getattr | nodes.Getitem) else None
    return inner.name if isinstance(inner, nodes.Name) else None


def compile_condition(text: str) -> Expression:
    wrapped = _PLACEHOLDER.fullmatch(text.strip())
    return compile_expression(wrapped[1] if wrapped else text)


def expressions_in(value: object) -> Iterator[Expression]:
    if isinstance(value, str):
        yield from (compile_expression(match[1]) for match in _PLACEHOLDER.finditer(value[: value.rfind("}}") + 2]))
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from expressions_in(item)


def expand(value: object, context: Mapping[str, object]) -> object:
    """Each `{{ }}` filled in, once: what it yields is never expanded again. One that stands alone keeps its type."""
    if isinstance(value, dict):
        return {key: expand(item, context) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, context) for item in value]
    if not isinstance(value, str) or "}}" not in value:
        return value
    if (alone := _PLACEHOLDER.match(value)) and alone.end() == len(value):
        return compile_expression(alone[1]).value(context)
    return _PLACEHOLDER.sub(lambda match: as_text(compile_expression(match[1]).value(context)), value)
