"""Controls for days and times. They hold wall times, in no zone."""

from collections.abc import Iterable
from datetime import date, time

from PySide6.QtCore import QDate, QLocale, QTime, QTimeZone, Signal
from PySide6.QtWidgets import QDateEdit, QTimeEdit, QWidget

from ontick_app.gui.widgets.controls import button
from ontick_app.gui.widgets.layout import STRETCH, row
from ontick_driver.usecases.screens.when_choices import MONDAY_FIRST


class WeekdayButtons(QWidget):
    """Days are numbered from Sunday, which is 0."""

    changed = Signal()

    def __init__(self, chosen: Iterable[int], *, name_prefix: str = "") -> None:
        super().__init__()
        self._buttons = {}
        for number in MONDAY_FIRST:
            short = QLocale.c().dayName(number or 7, QLocale.FormatType.ShortFormat)
            long = QLocale.c().dayName(number or 7, QLocale.FormatType.LongFormat)
            self._buttons[number] = button(short, self.changed.emit, name=name_prefix + long)
            self._buttons[number].setCheckable(True)
        layout = row(*self._buttons.values(), STRETCH)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.choose(chosen)

    @property
    def chosen(self) -> tuple[int, ...]:
        return tuple(number for number, control in self._buttons.items() if control.isChecked())

    def choose(self, numbers: Iterable[int]) -> None:
        wanted = set(numbers)
        for number, control in self._buttons.items():
            control.setChecked(number in wanted)


class TimeBox(QTimeEdit):
    def __init__(self, name: str, value: time) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setDisplayFormat("HH:mm")
        self.value = value

    @property
    def value(self) -> time:
        return time(self.time().hour(), self.time().minute())

    @value.setter
    def value(self, value: time) -> None:
        self.setTime(QTime(value.hour, value.minute))


class DayBox(QDateEdit):
    def __init__(self, name: str, *, days_ahead: int = 0) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTimeZone(QTimeZone.utc())
        self.setDisplayFormat("yyyy-MM-dd")
        self.setCalendarPopup(True)
        self.setDate(QDate.currentDate().addDays(days_ahead))

    @property
    def value(self) -> date:
        return date(self.date().year(), self.date().month(), self.date().day())

    @value.setter
    def value(self, value: date) -> None:
        self.setDate(QDate(value.year, value.month, value.day))
