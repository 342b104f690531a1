"""When to run: plain pickers, or cron."""

from collections.abc import Mapping

from PySide6.QtCore import QDateTime, QLocale, Qt, QTime, QTimeZone, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QCompleter, QDateTimeEdit, QSpinBox, QTimeEdit, QWidget

from ontick_app.gui.widgets.controls import Label, button, choices, choose, line_edit
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, boxed, column, row
from ontick_registry.cadence.plain import LAST_DAY, Frequency, Plain, as_plain
from ontick_registry.durations import DAY, HOUR, MINUTE, SECOND, parse_duration
from ontick_registry.instants import parse_written_time
from ontick_registry.schedules.fields import CADENCES
from ontick_registry.schedules.model import Missed
from ontick_registry.workflows.model import Header
from ontick_registry.zones import LOCAL, zone_names

_MANIFEST = "manifest"
_EVERY = "every"
_ONCE = "at"
_CRON = "cron"
_MANUAL = "manual"
_KINDS = [
    ("Every…", _EVERY),
    ("Daily", Frequency.DAILY.value),
    ("On weekdays", Frequency.WEEKDAYS.value),
    ("Weekly", Frequency.WEEKLY.value),
    ("Monthly", Frequency.MONTHLY.value),
    ("Once", _ONCE),
    ("Cron expression", _CRON),
    ("Only by hand", _MANUAL),
]
_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_USUAL_TIME = QTime(9, 0)
_WRITTEN_TIME = "yyyy-MM-dd HH:mm:ss"


class CadenceForm(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        # A suggestion never replaces what the person has chosen.
        self._cadence_chosen = False
        self._catch_up_chosen = False
        self._kind = choices("Repeat", _KINDS)
        self._count = QSpinBox()
        self._count.setRange(1, 2**31 - 1)
        self._count.setFixedWidth(80)
        self._unit = choices("Unit", [("seconds", "s"), ("minutes", "m"), ("hours", "h"), ("days", "d")])
        self._day = choices(
            "Day of the month", [*((f"on day {day}", str(day)) for day in range(1, 32)), ("on the last day", LAST_DAY)]
        )
        self._time = QTimeEdit(_USUAL_TIME)
        self._once = QDateTimeEdit(QDateTime.currentDateTime().addDays(1))
        self._time.setDisplayFormat("HH:mm")
        self._once.setTimeZone(QTimeZone.utc())  # It holds a wall time: no gap of the machine's zone may move it.
        self._once.setTime(_USUAL_TIME)
        self._once.setDisplayFormat("yyyy-MM-dd HH:mm")
        self._once.setCalendarPopup(True)
        self._cron = line_edit("Cron expression", "minute hour day month weekday")
        self._weekdays = {}
        for number in (1, 2, 3, 4, 5, 6, 0):
            short = QLocale.c().dayName(number or 7, QLocale.FormatType.ShortFormat)
            long = QLocale.c().dayName(number or 7, QLocale.FormatType.LongFormat)
            self._weekdays[number] = button(short, self.changed.emit, name=long)
            self._weekdays[number].setCheckable(True)
        self._weekdays[1].setChecked(True)
        self._at = Label("at", wrap=False)
        self._week = boxed(row(*self._weekdays.values(), STRETCH))
        self._filler = QWidget()
        parts = row(
            self._kind,
            self._count,
            self._unit,
            self._day,
            self._at,
            self._time,
            self._once,
            self._cron,
            self._filler,
            grow=self._filler,
        )
        self.add("When", column(parts, self._week), "schedule", "every", "at", "manual")

        self._zone = choices("Time zone", ((name, name) for name in ("", LOCAL, *zone_names())))
        self._zone.setEditable(True)
        self._zone.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self._zone.completer().setFilterMode(Qt.MatchFlag.MatchContains)
        self._zone.completer().setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        self.add("Time zone", self._zone, "schedule_tz")
        self._after_sleep = QCheckBox("Run once after sleep if a time was missed")
        self.add("", self._after_sleep, "missed")

        named = {
            "Count": self._count,
            "Time of day": self._time,
            "Date and time": self._once,
            "Run once after sleep": self._after_sleep,
        }
        for name, control in named.items():
            control.setAccessibleName(name)
        choose(self._kind, Frequency.DAILY.value)
        choose(self._unit, "h")
        self._kind.activated.connect(self._note_choice)
        self._time.editingFinished.connect(self._note_time)
        self._after_sleep.clicked.connect(self._note_catch_up_choice)
        self._kind.currentIndexChanged.connect(self._arrange)
        for signal in (
            self._count.valueChanged,
            self._unit.currentIndexChanged,
            self._day.currentIndexChanged,
            self._time.timeChanged,
            self._once.dateTimeChanged,
            self._cron.textChanged,
            self._zone.editTextChanged,
        ):
            signal.connect(lambda *_: self.changed.emit())
        self._arrange()

    def offer(self, header: Header, *, default_zone: str) -> None:
        """A manifest's cadence is the choice until the person makes another."""
        had_one = self._kind.itemData(0) == _MANIFEST
        if header.schedule and not had_one:
            self._kind.insertItem(0, "As the workflow says", _MANIFEST)
        elif had_one and not header.schedule:
            if self._kind.currentIndex() == 0:
                choose(self._kind, Frequency.DAILY.value)
            self._kind.removeItem(0)
        if header.schedule and not self._cadence_chosen:
            choose(self._kind, _MANIFEST)
        whose = (
            f"{header.schedule_tz}, as the workflow says"
            if header.schedule_tz
            else f"{default_zone}, as this machine has it"
        )
        self._zone.lineEdit().setPlaceholderText(whose)

    def suggest_catching_up(self, is_suggested: bool) -> None:
        if not self._catch_up_chosen:
            self._after_sleep.setChecked(is_suggested)

    def load(self, fields: Mapping[str, object]) -> None:
        """`fields` are a draft's, so each can be read, and `at` is a wall time."""
        self._cadence_chosen = any(fields.get(name) for name in CADENCES)
        self._catch_up_chosen = True
        self._zone.setEditText(str(fields.get("schedule_tz") or ""))
        self._after_sleep.setChecked(fields.get("missed") == Missed.CATCH_UP_ONCE)
        if fields.get("every"):
            length = parse_duration(fields["every"])
            unit = next(unit for unit, size in _UNITS.items() if length % size == 0)
            self._count.setValue(min(length // _UNITS[unit], self._count.maximum()))
            choose(self._unit, unit)
            choose(self._kind, _EVERY)
        elif fields.get("at"):
            written = parse_written_time(fields["at"])
            self._once.setDisplayFormat(_WRITTEN_TIME if written.second else "yyyy-MM-dd HH:mm")
            self._once.setDateTime(QDateTime.fromString(f"{written:%Y-%m-%dT%H:%M:%S}Z", Qt.DateFormat.ISODate))
            choose(self._kind, _ONCE)
        elif fields.get("manual"):
            choose(self._kind, _MANUAL)
        elif fields.get("schedule"):
            self._load_cron(str(fields["schedule"]))

    def fields(self) -> dict[str, object]:
        return self._cadence() | {
            "schedule_tz": self._zone.currentText().strip() or None,
            "missed": Missed.CATCH_UP_ONCE.value if self._after_sleep.isChecked() else None,
        }

    def _note_choice(self) -> None:
        self._cadence_chosen = True

    def _note_time(self) -> None:
        if self._time.time() != _USUAL_TIME:
            self._cadence_chosen = True

    def _note_catch_up_choice(self) -> None:
        self._catch_up_chosen = True

    def _cadence(self) -> dict[str, object]:
        kind = self._kind.currentData()
        if kind in tuple(Frequency):
            weekdays = tuple(number for number, control in self._weekdays.items() if control.isChecked())
            time = self._time.time()
            day = self._day.currentData()
            plain = Plain(Frequency(kind), hour=time.hour(), minute=time.minute(), weekdays=weekdays, day=day)
            return {"schedule": plain.cron}
        by_kind: dict[str, dict[str, object]] = {
            _EVERY: {"every": f"{self._count.value()}{self._unit.currentData()}"},
            _ONCE: {"at": self._once.dateTime().toString(_WRITTEN_TIME)},
            _CRON: {"schedule": self._cron.text()},
            _MANUAL: {"manual": True},
        }
        return by_kind.get(kind, {})

    def _load_cron(self, expression: str) -> None:
        self._cron.setText(expression)
        plain = as_plain(expression)
        if plain:
            self._time.setTime(QTime(plain.hour, plain.minute))
            choose(self._day, plain.day)
            for number, control in self._weekdays.items():
                control.setChecked(number in plain.weekdays)
        choose(self._kind, plain.frequency.value if plain else _CRON)

    def _arrange(self) -> None:
        kind = self._kind.currentData()
        timed = kind in tuple(Frequency)
        shown = {
            self._count: kind == _EVERY,
            self._unit: kind == _EVERY,
            self._day: kind == Frequency.MONTHLY,
            self._at: timed,
            self._time: timed,
            self._once: kind == _ONCE,
            self._cron: kind == _CRON,
            self._filler: kind != _CRON,
            self._week: kind == Frequency.WEEKLY,
        }
        for control, visible in shown.items():
            control.setVisible(visible)
        self.changed.emit()
