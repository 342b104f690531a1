"""The words for a cron expression say when its slots are."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from itertools import product

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from ontick_registry.cadence.slots import slots_after
from ontick_registry.cadence.timing import cron_timing
from ontick_registry.cadence.words import describe
from ontick_registry.errors import Invalid


def timing_of(expression):
    return cron_timing(expression, zone="UTC", default_zone="UTC")


def words_for(expression):
    return describe(timing_of(expression)).removesuffix(" (UTC)")


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("0 3 */14 * *", "At 03:00, on days 1, 15 and 29 of the month"),
        ("0 3 */2 * *", "At 03:00, on days 1, 3, 5 … 31 of the month"),
        ("0 3 1 */5 *", "At 03:00, on day 1 of the month, in January, June and November"),
        ("0 3 * * */2", "At 03:00, on Tuesday, Thursday, Saturday and Sunday"),
        ("0 3 */10 * 1", "At 03:00, on days 1, 11, 21 and 31 of the month, if that is Monday"),
        ("0 3 1-31 * 1", "Every day at 03:00"),
        ("0-59/45 * * * *", "At 0 and 45 minutes past the hour"),
        ("5/25 * * * *", "At 5, 30 and 55 minutes past the hour"),
        ("0 1-23/5 * * *", "Every day at 01:00, 06:00, 11:00, 16:00 and 21:00"),
        ("*/25 * * * * *", "At 0, 25 and 50 seconds past the minute"),
        ("*/15 9-17 * * 1-5", "Every 15 minutes, between 09:00 and 17:59, on Monday through Friday"),
        ("30 9-17 * * *", "Every hour from 09:30 to 17:30"),
        ("30 */2 * * *", "Every 2 hours, at 30 minutes past the hour"),
        ("@hourly", "Every hour"),
        ("0 0 15W,L * *", "At 00:00, on the weekday nearest day 15 and the last day of the month"),
        ("0 0 * * 5#2,1L", "At 00:00, on the second Friday of the month and the last Monday of the month"),
    ],
)
def test_words(expression, words):
    assert words_for(expression) == words


# What follows reads the words as a person would, and shares no code with Ontick. "Every N" is read as a fixed distance,
# which is true of a field only if N divides it.

NAMES = {name: number for names in (calendar.month_name, ["", *calendar.day_name]) for number, name in enumerate(names)}
CLAUSE = re.compile(r", (?=at |every |during |between |on |in |if )")


def listed(text):
    numbers = []
    for part in re.split(", | and ", re.sub("[A-Z][a-z]+", lambda name: str(NAMES[name[0]]), text)):
        if " through " in part:
            first, last = map(int, part.split(" through "))
            numbers += range(first, last + 1)
        elif " … " in part:
            first, last = map(int, part.split(" … "))
            numbers += range(first, last + 1, first - numbers[-1])
        else:
            numbers.append(int(part))
    return set(numbers)


def evenly(step, size):
    assert size % int(step or 1) == 0
    return range(0, size, int(step or 1))


def read_words(words):
    """The seconds of the day, and the dates, weekdays and months, that one sentence names."""
    said = {}
    clock_times = None
    for clause in CLAUSE.split(words[0].lower() + words[1:]):
        if match := re.fullmatch(r"(?:every day )?at (\d\d:.*)", clause):
            clock_times = [(*map(int, time.split(":")), 0)[:3] for time in re.split(", | and ", match[1])]
        elif match := re.fullmatch(r"every (?:(\d+) )?(second|minute|hour)s?", clause):
            said[match[2]] = evenly(match[1], 24 if match[2] == "hour" else 60)
        elif match := re.fullmatch(r"at (.*) (second|minute)s? past the \w+", clause):
            said[match[2]] = listed(match[1])
        elif match := re.fullmatch(r"(?:during|on) (minute|hour|day)s? (.*?)(?: of the \w+)?", clause):
            said[match[1]] = listed(match[2])
        elif match := re.fullmatch(r"between (\d\d):00 and (\d\d):59", clause):
            said["hour"] = range(int(match[1]), int(match[2]) + 1)
        elif match := re.fullmatch(r"every hour from (\d\d):(\d\d) to (\d\d):\2", clause):
            said["hour"] = range(int(match[1]), int(match[3]) + 1)
            said["minute"] = [int(match[2])]
        elif match := re.fullmatch(r"(on|if that is|in) ([A-Z].*)", clause):
            said["month" if match[1] == "in" else "weekday"] = listed(match[2])
        else:
            pytest.fail(f"{clause!r} names no times that a reader could list")
    minutes = said.get("minute", range(60) if "second" in said else [0])
    times = clock_times or product(said.get("hour", range(24)), minutes, said.get("second", [0]))
    return sorted(hour * 3600 + minute * 60 + second for hour, minute, second in times), said


def is_named(day, said):
    values = {"day": day.day, "weekday": day.isoweekday(), "month": day.month}
    return all(value in said.get(unit, [value]) for unit, value in values.items())


def field(least, most):
    number = st.integers(least, most)
    step = st.integers(1, min(most, most - least + 1))
    term = st.one_of(
        st.builds("*/{}".format, step),
        st.builds("{}/{}".format, number, step),
        st.builds("{}-{}/{}".format, number, number, step),
        st.builds("{}-{}".format, number, number),
        number.map(str),
    )
    return st.just("*") | term | st.lists(term, min_size=2, max_size=3).map(",".join)


@settings(max_examples=300)
@given(st.tuples(st.just("0") | field(0, 59), field(0, 59), field(0, 23), field(1, 31), field(1, 12), field(0, 7)))
@example(("0", "0", "3", "*/14", "*", "*"))
@example(("0", "0", "3", "1", "*/5", "*"))
@example(("0", "0", "3", "*", "*", "*/2"))
@example(("0", "0", "0-23/7", "*", "*", "*"))
@example(("0", "0-59/45", "*", "*", "*", "*"))
@example(("0-59/45", "*", "*", "*", "*", "*"))
def test_the_words_name_exactly_the_slots(parts):
    expression = " ".join(parts)
    try:
        cadence = timing_of(expression).cadence(zone="UTC", anchor=0)
    except Invalid:
        assume(False)
    readings = [read_words(sentence) for sentence in words_for(expression).split(", and also ")]
    times = readings[0][0]
    assert all(other == times for other, _ in readings)

    def eve_of(day):
        return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()) * 1000 - 1

    year = [date(2028, 1, 1) + timedelta(days) for days in range(366)]
    named = [day for day in year if any(is_named(day, said) for _, said in readings)]
    counts = {day: cadence.count(eve_of(day), eve_of(day) + 86_400_000) for day in year}
    assert {day: count for day, count in counts.items() if count} == dict.fromkeys(named, len(times))
    for day in named[:1]:
        for second in times[:: len(times) // 100 + 1]:
            before = eve_of(day) + second * 1000
            assert next(slots_after(cadence, before)).at == before + 1
