"""A test run of what is in the form, before it is saved."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ontick_app.gui.backend import Backend, Failed, Latest
from ontick_app.gui.theme import tone_of
from ontick_app.gui.widgets.controls import Label, button
from ontick_app.gui.widgets.layout import column, row
from ontick_app.gui.widgets.log_view import LogView
from ontick_driver.records import Run
from ontick_driver.usecases.runs import cancel_runs, get_run
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import OntickError


class Trial(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._query = backend, Latest(backend, self)
        self._run: Run | None = None
        self._request: object = None  # The one start whose run is still wanted.
        self.verdict, self.log = Label(), LogView(backend, searchable=False)
        self._stop = button("Stop", self.cancel, name="Stop the test run")
        self.log.setFixedHeight(110)
        self.setLayout(column(row(self.verdict, self._stop, grow=self.verdict), self.log))
        self.hide()
        backend.changed.connect(self._look)

    def start(self, begin: Callable[[Workspace], Run], refused: Failed) -> None:
        self.cancel()
        request = self._request = object()

        def started(run: Run) -> None:
            if self._request is request:
                self._follow(run)
            else:
                self._cancel_run(run)

        def failed(error: OntickError) -> None:
            if self._request is request:
                refused(error)

        # The backend owns the call, so that the answer comes even if the dialog has closed.
        self._backend.write(self._backend, begin, started, failed)

    def cancel(self) -> None:
        self._request = None
        if self._run:
            self._cancel_run(self._run)

    def _cancel_run(self, run: Run) -> None:
        self._backend.write(self._backend, lambda space: cancel_runs(space, [run], words="the test run was stopped"))

    def _follow(self, run: Run) -> None:
        self._query.forget()
        self.log.follow(run.id)
        self.show()
        self._present(run)
        self._look()

    def _look(self) -> None:
        if run := self._run:
            self._query.ask(lambda space: get_run(space, run.id), self._present)

    def _present(self, run: Run) -> None:
        self._run = run if run.finished_at is None else None
        self._stop.setVisible(self._run is not None)
        self.verdict.say(
            f"Test run {run.status.words}" + (f": {run.reason}" if run.reason else ""), tone_of(run.status)
        )
