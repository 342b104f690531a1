"""`after`: the schedules that one follows."""

from ontick_registry.errors import Invalid, quoted

_MOST_LEADERS = 1000


def parse_after(value: object) -> tuple[str, ...]:
    ids = value if isinstance(value, list | tuple) else [value]
    if len(ids) > _MOST_LEADERS:
        raise Invalid(f"it names over {_MOST_LEADERS} schedules", "Put a schedule in between")
    for schedule_id in ids:
        if not (isinstance(schedule_id, str) and schedule_id.isprintable() and 0 < len(schedule_id.encode()) < 250):
            raise Invalid(f"{quoted(schedule_id)} is not a schedule's id", 'Give one in quotes, like "backup"')
    return tuple(dict.fromkeys(ids))
