"""A workflow that is saved while it is being read."""

import pytest

from ontick_registry.schedules import sources
from ontick_registry.schedules.catalog import Catalog
from tests.support.common import until


def front_matter(hour):
    return f'---\nschedule: "0 {hour} * * *"\n---\n'


def pipeline(hour):
    return f'schedule: "0 {hour} * * *"\nsteps: [{{run: date}}]\n'


@pytest.mark.parametrize(
    "source, file, before, after",
    [
        ("flow", "flow/manifest.md", front_matter(6), front_matter(22)),
        ("flow", "flow/MANIFEST.md", front_matter(6), front_matter(22)),
        ("flow/manifest.md", "flow/manifest.md", front_matter(6), front_matter(22)),
        ("flow", "flow/manifest.md", "half written", front_matter(22)),
        ("flow.yaml", "flow.yaml", pipeline(6), pipeline(22)),
        ("flow.yaml", "flow.yaml", "steps: [", pipeline(22)),
    ],
)
def test_the_newest_is_read(world, monkeypatch, source, file, before, after):
    (world.user_home / "flow/steps").mkdir(parents=True)
    (world.user_home / "flow/steps/1.sh").write_text("true\n")
    path = world.user_home / file
    path.write_text(before)
    world.write("job", source=source)
    load_source = sources.load_source

    def load_then_save(*arguments):
        try:
            return load_source(*arguments)
        finally:
            if path.read_text() == before:
                path.write_text(after)

    monkeypatch.setattr(sources, "load_source", load_then_save)
    catalog = Catalog(world.home, world.space.identity)
    catalog.load()
    entry = catalog.load()["job"]
    assert entry.error is None and entry.sources.header.schedule == "0 22 * * *"
    until(lambda: catalog.load() and not catalog.find_changed())
