"""`ontick graph ...`."""

from typing import Annotated

from cyclopts import App, Parameter

from ontick_app.cli.options import Json, Shared, workspace
from ontick_app.cli.output import say, show, show_json, show_listing, warn
from ontick_app.phrases import relative
from ontick_driver.usecases.admin import graphs

app = App(name="graph", help="Publish and list stored graphs.")


@app.command
def publish(
    name: str,
    file: Annotated[str, Parameter(help="A pipeline, in YAML or JSON.")],
    /,
    *,
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Store a pipeline as the next version of NAME, and print NAME@VERSION."""
    view = graphs.publish(workspace(shared), name, file)
    if json:
        show_json(view)
    else:
        show(f"{view.name}@{view.version}")
    if not view.changed:
        say("Nothing changed: that is the latest version already.")
    for misfit in view.refused_schedules:
        warn(f"the schedule {misfit.schedule_id} follows it, but this version would refuse it. {misfit.error}")


@app.command(name="list", alias="ls")
def list_all(*, shared: Shared = None, json: Json = False) -> None:
    """List each graph at its latest version."""
    space = workspace(shared)
    views = graphs.list_graphs(space)
    now = space.clock()
    show_listing(
        views,
        ("NAME", "VERSION", "STEPS", "PUBLISHED", "USED BY", "DESCRIPTION"),
        lambda it: (
            it.name,
            it.version,
            len(it.steps),
            relative(it.published_at, now),
            ", ".join(it.used_by),
            it.description,
        ),
        empty="No stored graphs.",
        json=json,
    )


@app.command(name="show")
def show_one(
    name: Annotated[str, Parameter(help="NAME or NAME@VERSION.")], /, *, shared: Shared = None, json: Json = False
) -> None:
    """Print a graph as it was published."""
    view = graphs.show_graph(workspace(shared), name)
    if json:
        show_json(view)
    else:
        say(f"# {view.name}@{view.version}")
        show((view.text or "").removesuffix("\n"))
