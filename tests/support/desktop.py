"""A throw-away X desktop: a display, a window manager, a tray and a notification service."""

import os
import subprocess

from tests.support.common import until


class Desktop:
    def __init__(self, session, monkeypatch, size="1280x800"):
        self.session = session
        server = session.start(
            "Xvfb",
            "-displayfd",
            "1",
            "-screen",
            "0",
            f"{size}x24",
            "-nolisten",
            "tcp",
            "-noreset",
            stdout=subprocess.PIPE,
        )
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().decode().strip()}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        server.stdout.close()
        session.start("openbox", "--sm-disable")
        until(lambda: "window id" in self._run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK"))

    def start_tray(self):
        self.session.start(
            "trayer", "--edge", "top", "--align", "right", "--widthtype", "pixel", "--width", "200", "--height", "32"
        )
        until(lambda: self.xdotool("search", "--onlyvisible", "--class", "trayer"))

    def start_notifications(self):
        (self.session.folder / "dunstrc").write_text(
            "[global]\nmarkup = full\nmouse_left_click = do_action\noffset = 10x400\n"
        )
        self.session.start("dunst", "-config", self.session.folder / "dunstrc")
        self.session.await_name("org.freedesktop.Notifications")

    def xdotool(self, *arguments):
        return self._run("xdotool", *map(str, arguments))

    def window(self, title):
        return next(iter(self.xdotool("search", "--onlyvisible", "--name", title).split()), None)

    def tray_icon(self):
        """The app's window that the tray has taken in."""
        [*_, tray] = self.xdotool("search", "--onlyvisible", "--class", "trayer").split()
        tree = self._run("xwininfo", "-tree", "-id", tray)
        return next((line.split()[0] for line in tree.splitlines() if '"Ontick")' in line), None)

    def click(self, window, x=10, y=10):
        self.xdotool("mousemove", "--window", window, x, y, "click", "1")

    def focused_title(self):
        return self.xdotool("getactivewindow", "getwindowname")

    @staticmethod
    def _run(*command):
        return subprocess.run(command, capture_output=True, text=True, env=os.environ).stdout.strip()

    def menu(self):
        """Qt keeps a hidden window or two; an open menu is a visible one of a menu's type."""
        windows = self.xdotool("search", "--onlyvisible", "--class", "Ontick").split()
        return next(
            (it for it in windows if "POPUP_MENU" in self._run("xprop", "-id", it, "_NET_WM_WINDOW_TYPE")), None
        )
