"""Stored graphs: pipelines that are published under a name, in versions that never change."""

import os

from msgspec import Struct

from ontick_driver.model.records import Graph
from ontick_driver.usecases.views import Instant
from ontick_driver.usecases.workspace import Workspace
from ontick_registry import values
from ontick_registry.errors import Invalid
from ontick_registry.schedules.build import with_header
from ontick_registry.text import decode, read_bytes
from ontick_registry.workflows.input_schema import require_conforming
from ontick_registry.workflows.job import compile_graph
from ontick_registry.workflows.pipeline import parse_pipeline


class RefusedSchedule(Struct, frozen=True):
    schedule_id: str
    error: str


class GraphView(Struct):
    name: str
    version: int
    published_at: Instant
    description: str
    steps: list[str]
    used_by: list[str]
    text: str | None = None
    changed: bool | None = None
    refused_schedules: list[RefusedSchedule] = []


def publish(space: Workspace, name: str, file: str) -> GraphView:
    """The same text as the latest version makes no new one."""
    name = values.graph_name(name)
    path = os.path.expanduser(file)
    if "@" in name:
        raise Invalid("versions are numbered by Ontick", "Give the name alone", field="name")
    try:
        text = decode(read_bytes(path)).replace("\r\n", "\n")
        header = parse_pipeline(text.encode()).header
    except Invalid as error:
        raise error.at(file=path) from None
    with space.ledger.transaction():
        latest = space.ledger.graphs.get(name)
        version = latest.version + 1 if latest else 1
        graph = Graph(space.identity, name, version, text, space.clock())
        if latest and latest.text == text:
            graph = latest
        else:
            space.ledger.graphs.save(graph)
    space.catalog.load()
    view = _view(space, graph)
    view.changed = graph is not latest
    for schedule in filter(None, map(space.catalog.own_schedule, view.used_by)):
        try:
            if schedule.job.graph == name:
                require_conforming(header.input_schema, with_header(schedule.job, header).input or {})
        except Invalid as error:
            view.refused_schedules.append(RefusedSchedule(schedule.id, str(error)))
    return view


def list_graphs(space: Workspace) -> list[GraphView]:
    space.catalog.load()
    return [_view(space, space.find_graph(name)) for name in space.ledger.graphs.names()]


def show_graph(space: Workspace, reference: str) -> GraphView:
    space.catalog.load()
    graph = space.find_graph(values.graph_name(reference))
    view = _view(space, graph)
    view.text = graph.text
    return view


def _view(space: Workspace, graph: Graph) -> GraphView:
    users = [it.id for it in space.own_schedules() if (it.job.graph or "").partition("@")[0] == graph.name]
    try:
        workflow = compile_graph(graph.name, graph.text)
        description = workflow.header.description
        steps = [step.id for step in workflow.steps]
    except Invalid as error:
        description = str(error)
        steps = []
    return GraphView(
        name=graph.name,
        version=graph.version,
        published_at=Instant(graph.published_at),
        description=description,
        steps=steps,
        used_by=users,
    )
