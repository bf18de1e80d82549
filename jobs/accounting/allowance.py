"""What this process may spend under the default ceiling without a lock or a query.

Every installation has that ceiling, and most are far below it. So a process measures it now and then, and
lets calls take a tenth of the way to its last tenth. Any other call is checked exactly, by `budgets.reserve`.
"""

import time
from dataclasses import dataclass
from decimal import Decimal

from jobs.accounting.ceilings import Limit, default_ceiling
from jobs.accounting.holds import Hold

SHARE = 0.1
MARGIN = 0.1  # the ceiling's last part, in which a call holds its highest cost
# A reading lasts 20 times as long as it took, so that a busy day's many runs do not make measuring costly.
LIFETIME_FACTOR, SHORTEST_LIFETIME, LONGEST_LIFETIME = 20, 1, 3


@dataclass
class Reading:
    limit: Limit
    expires_at: float
    taken: float = 0  # by this process since


_reading: Reading | None = None


def room_for(hold: Hold, limit: Limit) -> float:
    """Batched calls stay out for hours, so they leave half of what is left to the others."""
    return float(limit.most) - float(limit.used) - float(limit.held) * (2 if hold.outlasts_waits else 1)


def is_near(limit: Limit) -> bool:
    return float(limit.used) + float(limit.held) >= (1 - MARGIN) * float(limit.most)


def is_stale() -> bool:
    return _reading is None or time.monotonic() >= _reading.expires_at


def renew() -> None:
    """Measure the default ceiling, unless that has just been done."""
    global _reading
    if is_stale() and (ceiling := default_ceiling()):
        began, limit = time.monotonic(), ceiling.measured()
        lifetime = max((time.monotonic() - began) * LIFETIME_FACTOR, SHORTEST_LIFETIME)
        _reading = Reading(limit, time.monotonic() + min(lifetime, LONGEST_LIFETIME))


def take(hold: Hold) -> bool:
    """Take the call's likely cost from the allowance, if that has room for it."""
    if not (reading := _reading):
        return False
    room = room_for(hold, reading.limit) - MARGIN * float(reading.limit.most)
    if reading.taken + float(hold.likely_cost) > SHARE * room:
        return False
    reading.taken += float(hold.likely_cost)
    return True


def note_spent(cost: Decimal | None) -> None:
    """Count a bill at once, since it may be far above what was likely."""
    if _reading and cost:
        _reading.taken += float(cost)


def is_far_below() -> bool:
    """Whether the default ceiling is far off, by the last reading and what this process has done since."""
    reading = _reading
    if not (reading and default_ceiling()):
        return False
    return float(reading.limit.used) + reading.taken < (1 - MARGIN) * float(reading.limit.most)
