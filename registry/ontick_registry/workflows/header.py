"""A workflow's header: the front matter of its manifest."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from ontick_registry import values
from ontick_registry.cadence.timing import cron_timing
from ontick_registry.errors import Invalid, quoted
from ontick_registry.workflows import yaml_text
from ontick_registry.workflows.inputs import convert, require_distinct_variables
from ontick_registry.workflows.model import Header, Parameter, ParameterType
from ontick_registry.zones import parse_zone

Readers = Mapping[str, Callable[[object], Any]]


def read_fields(document: object, readers: Readers) -> dict[str, Any]:
    """Each field of a YAML mapping through its reader, with field and line on any error."""
    if not isinstance(document, yaml_text.Mapping):
        raise Invalid(f"{quoted(document)} is not a set of fields", "Write one `field: value` a line")
    fields, name = {}, None
    try:
        for name, value in values.known_fields(document.items(), readers):
            if value is not None:
                fields[name] = readers[name](value)
    except Invalid as error:
        raise _located(error.at(field=name), document) from None
    return fields


def _located(error: Invalid, document: yaml_text.Mapping) -> Invalid:
    lines = {values.field_name(key): line for key, line in document.lines.items()}
    return error.at(line=lines.get(values.field_name(error.field or ""), document.line))


def not_built(value: object) -> None:
    if value not in ([], {}):
        raise Invalid("this version of Ontick does not support the field", "Remove it")


_PARAMETER: Readers = {
    "name": values.text,
    "type": lambda value: values.choice(value, ParameterType),
    "default": values.raw_text,
    "required": values.boolean,
    "values": values.labels,
    "description": values.label,
}


def _parameter(document: object) -> Parameter:
    fields = read_fields(document, _PARAMETER)
    assert isinstance(document, yaml_text.Mapping)
    try:
        if "name" not in fields:
            raise Invalid("a parameter has no name", "Give it one", field="name")
        parameter = Parameter(**{"type": ParameterType.ENUM if "values" in fields else ParameterType.STRING, **fields})
        if (parameter.type is ParameterType.ENUM) != bool(parameter.values):
            raise Invalid("`type: enum` and `values` go together", "Write both or neither", field="values")
        if parameter.default is None:
            return parameter
        return replace(parameter, default=convert(parameter, parameter.default, base=None))
    except Invalid as error:
        raise _located(error.at(field="default"), document) from None


def _parameters(value: object) -> tuple[Parameter, ...]:
    if not isinstance(value, list):
        raise Invalid("this is not a list", "Start each parameter with `- name: ...`")
    parameters = tuple(map(_parameter, value))
    require_distinct_variables(parameter.name for parameter in parameters)
    return parameters


_HEADER: Readers = {
    **dict.fromkeys(("id", "name", "description", "version", "created", "updated"), values.label),
    "tags": values.labels,
    "schedule": values.text,
    "schedule_tz": parse_zone,
    "parameters": _parameters,
    "tools_required": values.labels,
    "mcp_servers": values.labels,
    "secrets": values.secret_names,
    **dict.fromkeys(("concurrency", "throttle"), not_built),
}


def read_header(document: object) -> Header:
    if document is None:
        return Header()
    header = Header(**{name: value for name, value in read_fields(document, _HEADER).items() if value is not None})
    assert isinstance(document, yaml_text.Mapping)
    if header.schedule:
        try:
            cron_timing(header.schedule, zone=header.schedule_tz, default_zone="UTC")
        except Invalid as error:
            raise _located(error.at(field="schedule"), document) from None
    return header
