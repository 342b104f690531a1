"""When an upstream repository is due another look."""

from ontick_driver.model.records import Upstream
from ontick_registry.durations import HOUR, MINUTE, SECOND

BEFORE_A_FIRE = 20 * SECOND
_FRESH_ENOUGH = MINUTE


def is_due(upstream: Upstream, *, now: int, poll: int, next_fire: int) -> bool:
    age = now - upstream.checked_at
    if age < 0:
        return True
    if upstream.failures:
        return age >= min(min(poll, MINUTE) << min(upstream.failures - 1, 20), max(poll, HOUR))
    return age >= poll or (next_fire - now <= BEFORE_A_FIRE and age >= _FRESH_ENOUGH)
