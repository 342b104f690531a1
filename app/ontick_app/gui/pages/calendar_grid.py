"""The calendar's grid: a month of days or a week of hours, each cell with its fires."""

from datetime import date, datetime, time, timedelta
from typing import Any

from PySide6.QtCore import QLocale, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from ontick_app.gui.theme import Tone, tone_of
from ontick_app.gui.widgets.table import Index, paint_dot
from ontick_driver.usecases.screens.calendar import COMING, Cell, Fires
from ontick_registry.instants import Clock, to_datetime
from ontick_registry.text import one_line
from ontick_registry.zones import LOCAL, zone_info

_DAYS = 7
_WEEKS = 6
_HOURS = 24


def clock_time(fires: Fires) -> str:
    return f"{to_datetime(fires.first, zone_info(LOCAL)):%H:%M}"


def _caption(fires: Fires) -> str:
    return one_line(f"{fires.count:,}× {fires.label}" if fires.count > 1 else f"{clock_time(fires)} {fires.label}")


class CalendarGrid(QTableWidget):
    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self.by_month = True
        self.month = self.now.month
        self.edges: list[datetime] = []  # The wall time at which each cell starts, then that at which the last ends.
        self._cells: list[Cell] = []
        self.setAccessibleName("Calendar")
        self.setItemDelegate(_CellPainter(self))
        self.setTabKeyNavigation(False)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)

    @property
    def now(self) -> datetime:
        return to_datetime(self._clock(), zone_info(LOCAL))

    def start_of(self, row: int, column: int) -> datetime:
        return self.edges[self._place_of(row, column)]

    def cell_at(self, row: int, column: int) -> Cell:
        place = self._place_of(row, column)
        return self._cells[place] if 0 <= place < len(self._cells) else Cell()

    def lay_out(self, day: date, *, by_month: bool) -> None:
        """Empty cells for the month or week of `day`, which is selected."""
        anchor = day.replace(day=1) if by_month else day
        first = anchor - timedelta((anchor.isoweekday() - QLocale().firstDayOfWeek().value) % _DAYS)
        rows = _WEEKS if by_month else _HOURS
        step = timedelta(days=1) if by_month else timedelta(hours=1)
        self.by_month = by_month
        self.month = day.month
        self._cells = []
        self.edges = [datetime.combine(first, time()) + step * number for number in range(rows * _DAYS + 1)]
        self.setRowCount(rows)
        self.setColumnCount(_DAYS)
        days = [first + timedelta(number) for number in range(_DAYS)]
        self.setHorizontalHeaderLabels([f"{it:%a}" if by_month else f"{it:%a} {it.day}" for it in days])
        self.setVerticalHeaderLabels([f"{hour:02}:00" for hour in range(rows)])
        hours = self.verticalHeader()
        hours.setVisible(not by_month)
        hours.setSectionResizeMode(QHeaderView.ResizeMode.Stretch if by_month else QHeaderView.ResizeMode.Fixed)
        hours.setDefaultSectionSize(3 * self.fontMetrics().height() + 8)
        offset = (day - first).days
        row, column = divmod(offset, _DAYS) if by_month else (self.now.hour, offset)
        self.setCurrentCell(row, column)

    def present(self, cells: list[Cell]) -> None:
        self._cells = cells
        for row in range(self.rowCount()):
            for column in range(_DAYS):
                spoken = ", ".join(f"{_caption(it)} {it.outcome}" for it in self.cell_at(row, column).fires[:5])
                when = f"{self.start_of(row, column):%A %d %B %H:%M}"
                item = QTableWidgetItem()
                item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{when}: {spoken or 'nothing'}")
                self.setItem(row, column, item)

    def _place_of(self, row: int, column: int) -> int:
        return row * _DAYS + column if self.by_month else column * _HOURS + row


class _CellPainter(QStyledItemDelegate):
    def __init__(self, grid: CalendarGrid) -> None:
        super().__init__(grid)
        self._grid = grid

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        style: Any = option  # The stubs lack its fields.
        grid = self._grid
        rect = style.rect
        day = grid.start_of(index.row(), index.column()).date()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if tint := self._tint(day, selected=bool(style.state & QStyle.StateFlag.State_Selected)):
            painter.fillRect(rect, tint)
        font = painter.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        painter.setFont(font)
        height = painter.fontMetrics().height()
        top = QRectF(rect.left() + 6, rect.top() + 3, rect.width() - 10, height)
        lines = [top.translated(0, number * height) for number in range(max(1, (rect.height() - 4) // height))]
        cell = grid.cell_at(index.row(), index.column())
        # The count of what does not fit stands beside a day's date, or on an hour's last line.
        if grid.by_month:
            self._paint_date(painter, top, day)
            shown = _most_important(cell, len(lines) - 1)
            for_fires = lines[1:]
            for_count = top
        else:
            room = len(lines) if len(cell.fires) <= len(lines) and not cell.left_out else len(lines) - 1
            shown = _most_important(cell, room)
            for_fires = lines
            for_count = top.translated(0, len(shown) * height)
        for line, fires in zip(for_fires, shown, strict=False):
            _paint_fires(painter, line, fires, style.palette.text().color())
        if more := len(cell.fires) - len(shown) + cell.left_out:
            painter.setPen(Tone.MUTED.colour)
            painter.drawText(for_count, int(Qt.AlignmentFlag.AlignRight), f"+{more:,}")
        painter.restore()

    def _tint(self, day: date, *, selected: bool) -> QColor | None:
        if selected:
            return Tone.ACCENT.tint(44)
        if self._grid.by_month and day.month != self._grid.month:
            return Tone.MUTED.tint(16)
        return Tone.ACCENT.tint(14) if day == self._grid.now.date() else None

    def _paint_date(self, painter: QPainter, line: QRectF, day: date) -> None:
        is_today = day == self._grid.now.date()
        suffix = ""
        if is_today:
            suffix = " Today"
        elif day.day == 1:
            suffix = f" {day:%b}"
        painter.setPen(Tone.ACCENT.colour if is_today else Tone.MUTED.colour)
        painter.drawText(line, 0, f"{day.day}{suffix}")


def _most_important(cell: Cell, room: int) -> list[Fires]:
    """What went wrong comes first, then what is rare. Those that fit are given in order of time."""
    ranked = sorted(cell.fires, key=lambda fires: (tone_of(fires.outcome) is not Tone.BAD, fires.count > 1))
    return sorted(ranked[:room], key=lambda fires: fires.first)


def _paint_fires(painter: QPainter, line: QRectF, fires: Fires, text_colour: QColor) -> None:
    paint_dot(painter, line, tone_of(fires.outcome), hollow=fires.outcome == COMING)
    painter.setPen(text_colour)
    fitted = painter.fontMetrics().elidedText(_caption(fires), Qt.TextElideMode.ElideRight, int(line.width()) - 12)
    painter.drawText(line.adjusted(12, 0, 0, 0), 0, fitted)
