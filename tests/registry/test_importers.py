import json
import time
from itertools import islice

import pytest

from ontick_registry.cadence.slots import slots_after
from ontick_registry.cadence.timing import cron_timing
from ontick_registry.errors import Invalid
from ontick_registry.importing.cori import read_cori_schedule
from ontick_registry.importing.crontab import read_crontab
from ontick_registry.instants import to_datetime
from tests.support.common import at


def from_cori(tmp_path, schedule):
    (tmp_path / "job.json").write_text(json.dumps({"source": "./flow", "schedule": schedule}))
    return read_cori_schedule(tmp_path / "job.json")


@pytest.mark.parametrize(
    ("weekday", "days"),
    [
        ("1", "Sun 03, Sun 10"),
        ("7", "Sat 02, Sat 09"),
        ("02", "Mon 04, Mon 11"),
        ("2-4,7", "Sat 02, Mon 04, Tue 05, Wed 06, Sat 09"),
        ("2/2", "Fri 01, Mon 04, Wed 06, Fri 08"),
        ("*/3", "Sat 02, Sun 03, Wed 06, Sat 09"),
        ("6#2", "Fri 08, Fri 12"),
        ("6L", "Fri 29, Fri 26"),
        ("Tues,thurs", "Tue 05, Thu 07"),
    ],
)
def test_coris_weekdays_count_from_sunday_as_one(tmp_path, weekday, days):
    fields, _ = from_cori(tmp_path, f"0 0 9 * * {weekday}")
    cadence = cron_timing(fields["schedule"], zone="UTC", default_zone="UTC").cadence(zone="UTC", anchor=0)
    slots = islice(slots_after(cadence, at("2027-01-01T00:00Z")), days.count(",") + 1)
    assert ", ".join(f"{to_datetime(slot.at):%a %d}" for slot in slots) == days


@pytest.mark.parametrize(
    ("schedule", "words"),
    [("0 0 9 * * 0-4", "no weekday 0"), ("0 0 9 13 * 6", "both a date and a weekday"), ("0 0 9 * * * 2030", "a year")],
)
def test_what_would_mean_something_else_than_in_cori_is_refused(tmp_path, schedule, words):
    with pytest.raises(Invalid, match=words):
        from_cori(tmp_path, schedule)


@pytest.mark.parametrize(("written", "kept"), [("0 0 9 * * MON *", "0 0 9 * * MON"), ("0 9 * * 1", "0 9 * * 1")])
def test_only_a_renumbered_weekday_gets_a_note(tmp_path, written, kept):
    fields, notes = from_cori(tmp_path, written)
    assert (fields["schedule"], notes) == (kept, [])
    assert "counts Sunday as 1" in from_cori(tmp_path, "0 0 9 * * 2")[1][0]


def test_a_crontab_number_of_any_length_is_refused():
    [refusal] = read_crontab(f"1-{'9' * 5000} * * * * true", machine_zone="UTC")
    assert "is not in crontab(5)" in str(refusal.error)


def test_a_long_crontab_line_is_read_quickly():
    began = time.process_time()
    [job] = read_crontab("@daily cat \\% \\\\%one%" + "a" * 1_000_000, machine_zone="UTC")
    assert time.process_time() - began < 2
    assert (job.fields["command"], job.fields["stdin"]) == ("cat % \\\\", "one\n" + "a" * 1_000_000 + "\n")
