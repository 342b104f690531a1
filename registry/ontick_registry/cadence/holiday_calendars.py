"""Public holidays and market closures, from the `holidays` package, which is slow to import."""

import re
import warnings
from collections.abc import Mapping
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ontick_registry.errors import Invalid, quoted, suggest

if TYPE_CHECKING:
    from holidays import HolidayBase


class HolidayCalendar(NamedTuple):
    code: str  # What follows `holidays:`.
    name: str
    is_market: bool


@cache
def _by_any_code() -> dict[str, HolidayCalendar]:
    """Under the short code, the long one, and the name in capitals without spaces."""
    from holidays.registry import COUNTRIES, FINANCIAL

    # It warns of years for which it has only the fixed holidays, and a search for a slot looks decades ahead.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"holidays\b")

    known: dict[str, HolidayCalendar] = {}
    for class_name, code, *aliases in COUNTRIES.values():
        country = HolidayCalendar(code, _spaced(class_name), is_market=False)
        known |= dict.fromkeys((class_name.upper(), code, *aliases), country)
    for class_name, code, *aliases in FINANCIAL.values():
        # The first code is the ISO one, such as XNYS. People know the next, NYSE.
        familiar = next((alias for alias in aliases if alias.isupper() and alias not in known), code)
        market = HolidayCalendar(familiar, _spaced(class_name), is_market=True)
        known = dict.fromkeys(map(str.upper, (class_name, code, *aliases)), market) | known
    return known


def _spaced(class_name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", class_name)
    return re.sub(r" (And|Of|The)\b", lambda match: match[0].lower(), words)


def holiday_calendars() -> list[HolidayCalendar]:
    """Every country by name, and then every market."""
    return sorted(set(_by_any_code().values()), key=lambda it: (it.is_market, it.name))


def subdivisions(code: str) -> dict[str, str]:
    """The names of a country's states or regions, by the code that follows its own and a dash."""
    entity = _holidays(code)
    names = {part: name for name, part in reversed(entity.subdivisions_aliases.items())}
    return {part: names.get(part, part) for part in entity.subdivisions}


def parse_holiday_code(written: str) -> str:
    """`FR`, `US-CA` or `NYSE`, from any of its codes or its name."""
    whole, dash, part = written.strip().partition("-")
    wanted = whole.upper().replace(" ", "")
    known = _by_any_code()
    if wanted not in known:
        fix = "Use a country's code like holidays:FR, a region's like holidays:US-CA, or a market's like holidays:NYSE"
        guess = suggest(whole.title(), [it.name for it in known.values()], fix)
        raise Invalid(f"no country or market is called {quoted(whole)}", guess)
    calendar = known[wanted]
    return f"{calendar.code}-{_subdivision(calendar, part)}" if dash else calendar.code


def _subdivision(calendar: HolidayCalendar, written: str) -> str:
    parts = subdivisions(calendar.code)
    for code, name in parts.items():
        if written.strip().upper() in (code.upper(), name.upper()):
            return code
    fix = f"Use one of {', '.join(parts)}" if parts else f"Use holidays:{calendar.code}"
    raise Invalid(f"{calendar.name} has no region {quoted(written)}", fix)


def calendar_name(code: str) -> str:
    whole, dash, part = code.partition("-")
    if not dash:
        return _by_any_code()[whole].name
    name = subdivisions(whole)[part]
    return code if name == part else name


@lru_cache(1024)
def holidays_in(code: str, year: int) -> Mapping[date, str]:
    """Their names by date, with the days on which they are observed."""
    return dict(_holidays(code, year))


def _holidays(code: str, year: int | None = None) -> "HolidayBase":
    import holidays

    whole, _, part = code.partition("-")
    of_entity = holidays.financial_holidays if _by_any_code()[whole].is_market else holidays.country_holidays
    return of_entity(whole, subdiv=part or None, years=year, expand=False, language="en_US")
