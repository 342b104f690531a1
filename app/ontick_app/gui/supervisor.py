"""The app's own driver: a child process that is started again if it ends."""

import os
import subprocess
import threading
import time
from contextlib import suppress

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ontick_registry.home import Home
from ontick_registry.host.processes import APART, own_command

_HEALTHY_SECONDS = 30


class Supervisor(QObject):
    stopped = Signal()
    _ended = Signal(str)

    def __init__(self, home: Home, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0
        self._delay_seconds = 1
        self._should_run = True
        self.exit_message: str | None = None  # None until the driver has ended once.
        self._restart = QTimer(self)
        self._restart.setSingleShot(True)
        self._restart.timeout.connect(self.start)
        self._ended.connect(self._on_end, Qt.ConnectionType.QueuedConnection)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> None:
        if self._process or not self._should_run:
            return
        self._started_at = time.monotonic()
        try:
            self._process = subprocess.Popen(
                [*own_command(), "work", "--until-stdin-closes"],
                env={**os.environ, "ONTICK_HOME": str(self._home.root)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                **APART,  # Ctrl-C is for the app, which then tells the driver once.
            )
        except OSError as error:
            self._on_end(str(error))
        else:
            threading.Thread(target=self._listen, args=(self._process,), daemon=True).start()

    def drain(self, *, wait: float) -> None:
        """The driver lets its runs finish and exits, whether or not the app is still there."""
        self._should_run = False
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(wait)

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        last = b""
        for line in process.stderr or ():
            last = line
        code = process.wait()
        said = last.decode(errors="replace").strip()
        if self._should_run:
            self._ended.emit(
                said.removeprefix("ontick: ") if said.startswith("ontick: ") else f"It ended with status {code}."
            )

    def _on_end(self, exit_message: str) -> None:
        if self._process:
            for pipe in filter(None, (self._process.stdin, self._process.stderr)):
                pipe.close()
        self._process = None
        self.exit_message = exit_message
        if time.monotonic() - self._started_at > _HEALTHY_SECONDS:
            self._delay_seconds = 1
        self._restart.start(self._delay_seconds * 1000)
        self._delay_seconds = min(2 * self._delay_seconds, _HEALTHY_SECONDS)
        self.stopped.emit()
