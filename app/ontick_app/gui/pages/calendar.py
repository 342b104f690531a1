"""Past and coming fires, by month or week."""

from datetime import date, datetime, time, timedelta
from typing import Any

from PySide6.QtCore import QLocale, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from ontick_app.gui.backend import Lane, Latest
from ontick_app.gui.pages.page import Page, Shell, split
from ontick_app.gui.theme import Tone, tone_of
from ontick_app.gui.widgets.basics import STRETCH, Label, button, choices, column, line_edit, row
from ontick_app.gui.widgets.table import Column, Index, Table, paint_dot
from ontick_driver.usecases.calendar import COMING, Cell, Fires, fires_between
from ontick_registry.instants import to_datetime, to_instant
from ontick_registry.text import one_line
from ontick_registry.zones import LOCAL, zone_info

_DAYS, _WEEKS, _HOURS = 7, 6, 24


def _clock_time(fires: Fires) -> str:
    return f"{to_datetime(fires.first, zone_info(LOCAL)):%H:%M}"


def _caption(fires: Fires) -> str:
    return one_line(f"{fires.count:,}× {fires.label}" if fires.count > 1 else f"{_clock_time(fires)} {fires.label}")


class CalendarPage(Page):
    def __init__(self, shell: Shell, lane: Lane) -> None:
        super().__init__(shell)
        self._looks = Latest(self.backend, self, lane=lane)
        self._day = self.today
        self.cells: list[Cell] = []
        self.starts: list[datetime] = []
        self._title, self._search = Label(scale=1.2, wrap=False), line_edit("Filter the calendar", "Filter by name")
        self._span = choices("View", [("Month", "month"), ("Week", "week")])
        self.grid = QTableWidget()
        self.grid.setAccessibleName("Calendar")
        self.grid.setItemDelegate(_CellPainter(self))
        self.grid.setTabKeyNavigation(False)
        self.grid.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.grid.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.grid.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for header in (self.grid.horizontalHeader(), self.grid.verticalHeader()):
            header.setHighlightSections(False)
        columns: list[Column[Fires]] = [
            Column("From", _clock_time, 7),
            Column("Schedule", lambda fires: fires.label),
            Column("Slots", lambda fires: f"{fires.count:,}", 8),
            Column("Outcome", lambda fires: fires.fate, 16, is_status=True),
        ]
        self.details = Table(
            "Fires at the selected time", columns, lambda it: (it.schedule_id, it.fate), empty="Nothing at this time."
        )
        steps = (
            button("‹", lambda: self._move(-1), name="Earlier"),
            button("Today", self._go_to_today),
            button("›", lambda: self._move(1), name="Later"),
        )
        panes = split(self.grid, self.details, (500, 130))
        self.setLayout(
            column(row(*steps, self._title, STRETCH, self._search, self._span), panes, margin=16, grow=panes)
        )
        self._span.currentIndexChanged.connect(self._lay_out)
        self._search.textChanged.connect(self.refresh)
        self.grid.currentCellChanged.connect(self._show_details)
        self.details.activated.connect(
            lambda: shell.open_schedule(self.details.selected.schedule_id) if self.details.selected else None
        )
        self._lay_out()

    @property
    def today(self) -> date:
        return to_datetime(self.backend.clock(), zone_info(LOCAL)).date()

    @property
    def by_month(self) -> bool:
        return bool(self._span.currentData() == "month")

    @property
    def month(self) -> int:
        return self._day.month

    def place_of(self, row: int, column: int) -> int:
        return row * _DAYS + column if self.by_month else column * _HOURS + row

    def refresh(self) -> None:
        edges, search = [to_instant(start, zone_info(LOCAL)) for start in self.starts], self._search.text()
        self._looks.ask(lambda space: fires_between(space, edges, search=search), self._present)

    def focus_search(self) -> None:
        self._search.setFocus()

    def _move(self, step: int) -> None:
        self._day = (
            (self._day.replace(day=15) + timedelta(30 * step)).replace(day=1)
            if self.by_month
            else self._day + timedelta(weeks=step)
        )
        self._lay_out()

    def _go_to_today(self) -> None:
        self._day = self.today
        self._lay_out()

    def _lay_out(self) -> None:
        anchor = self._day.replace(day=1) if self.by_month else self._day
        first = datetime.combine(
            anchor - timedelta((anchor.isoweekday() - QLocale().firstDayOfWeek().value) % _DAYS), time()
        )
        rows, step = (_WEEKS, timedelta(days=1)) if self.by_month else (_HOURS, timedelta(hours=1))
        self.starts, self.cells = [first + step * number for number in range(rows * _DAYS + 1)], []
        days = [first + timedelta(number) for number in range(_DAYS)]
        self._title.say(
            f"{self._day:%B %Y}" if self.by_month else f"{days[0].day} {days[0]:%b} to {days[-1].day} {days[-1]:%b %Y}"
        )
        grid, hours = self.grid, self.grid.verticalHeader()
        grid.setRowCount(rows)
        grid.setColumnCount(_DAYS)
        grid.setHorizontalHeaderLabels([f"{day:%a}" if self.by_month else f"{day:%a} {day.day}" for day in days])
        grid.setVerticalHeaderLabels([f"{hour:02}:00" for hour in range(rows)])
        hours.setVisible(not self.by_month)
        hours.setSectionResizeMode(QHeaderView.ResizeMode.Stretch if self.by_month else QHeaderView.ResizeMode.Fixed)
        hours.setDefaultSectionSize(3 * self.fontMetrics().height() + 8)
        offset = (self._day - first.date()).days
        grid.setCurrentCell(
            *(
                divmod(offset, _DAYS)
                if self.by_month
                else (to_datetime(self.backend.clock(), zone_info(LOCAL)).hour, offset)
            )
        )
        self._looks.forget()
        self.refresh_if_shown()

    def _present(self, cells: list[Cell]) -> None:
        self.cells = cells
        for row_number in range(self.grid.rowCount()):
            for day in range(_DAYS):
                place, item = self.place_of(row_number, day), QTableWidgetItem()
                spoken = ", ".join(f"{_caption(fires)} {fires.fate}" for fires in cells[place].fires[:5]) or "nothing"
                item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{self.starts[place]:%A %d %B %H:%M}: {spoken}")
                self.grid.setItem(row_number, day, item)
        self._show_details()

    def _show_details(self) -> None:
        place = self.place_of(self.grid.currentRow(), self.grid.currentColumn())
        self.details.present(self.cells[place].fires if 0 <= place < len(self.cells) else [])


class _CellPainter(QStyledItemDelegate):
    def __init__(self, page: CalendarPage) -> None:
        super().__init__(page)
        self._page = page

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        page, place = self._page, self._page.place_of(index.row(), index.column())
        style: Any = option  # The stubs lack its fields.
        day, cell = page.starts[place].date(), page.cells[place] if page.cells else Cell()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if style.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(style.rect, Tone.ACCENT.wash(44))
        elif page.by_month and day.month != page.month:
            painter.fillRect(style.rect, Tone.MUTED.wash(16))
        elif day == page.today:
            painter.fillRect(style.rect, Tone.ACCENT.wash(14))
        font = painter.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        painter.setFont(font)
        height = painter.fontMetrics().height()
        line = QRectF(style.rect.left() + 6, style.rect.top() + 3, style.rect.width() - 10, height)
        room = (style.rect.height() - 4) // height - page.by_month
        # What went wrong comes first, then what is rare.
        ranked = sorted(cell.fires, key=lambda fires: (tone_of(fires.fate) is not Tone.BAD, fires.count > 1))
        shown = ranked[: room if page.by_month or len(ranked) <= room else room - 1]
        more = len(ranked) - len(shown) + cell.left_out
        if page.by_month:
            painter.setPen(Tone.ACCENT.colour if day == page.today else Tone.MUTED.colour)
            painter.drawText(
                line,
                0,
                f"{day.day} Today" if day == page.today else f"{day.day} {day:%b}" if day.day == 1 else str(day.day),
            )
        if more:
            painter.setPen(Tone.MUTED.colour)
            painter.drawText(
                line if page.by_month else line.translated(0, len(shown) * height),
                int(Qt.AlignmentFlag.AlignRight),
                f"+{more:,}",
            )
        for number, fires in enumerate(sorted(shown, key=lambda fires: fires.first), page.by_month):
            area = line.translated(0, number * height)
            paint_dot(painter, area, tone_of(fires.fate), hollow=fires.fate == COMING)
            painter.setPen(style.palette.text().color())
            fitted = painter.fontMetrics().elidedText(
                _caption(fires), Qt.TextElideMode.ElideRight, int(area.width()) - 12
            )
            painter.drawText(area.adjusted(12, 0, 0, 0), 0, fitted)
        painter.restore()
