import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.session import Session
from tests.support.site import Site
from tests.support.upstream import Upstream
from tests.support.web import Web
from tests.support.world import World

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """No test sees the real home, session bus or zone."""
    home = tmp_path / "user"
    home.mkdir()
    for name in list(os.environ):
        if name.startswith(("ONTICK_", "XDG_", "DBUS_", "GIT_", "SSH_", "CREDENTIALS_", "PYTHON_KEYRING")) or name in (
            "DISPLAY",
            "WAYLAND_DISPLAY",
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def world(user_home):
    world = World(user_home)
    yield world
    world.close()


@pytest.fixture
def site(user_home):
    site = Site(user_home)
    yield site
    site.close()


@pytest.fixture
def upstream(tmp_path):
    return Upstream(tmp_path / "upstream")


@pytest.fixture
def session(user_home, monkeypatch):
    session = Session(monkeypatch)
    yield session
    session.close()


@pytest.fixture
def gui(site, qapp, qtbot):
    """`qtbot` also fails a test on any exception in a slot."""
    from tests.support.gui import Gui

    gui = Gui(site)
    yield gui.start()
    gui.close()


@pytest.fixture
def web():
    web = Web()
    yield web
    web.close()
