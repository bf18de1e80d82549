"""Money and time, as the console and the terminal show them."""

from datetime import timedelta
from decimal import Decimal

from jobs.text.money import in_dollars

NOTHING = "\N{EN DASH}"
UNITS = {"year": 31_557_600, "month": 2_629_800, "day": 86_400, "hour": 3600}  # in seconds


def dollars(amount: Decimal | float | None) -> str:
    return NOTHING if amount is None else in_dollars(amount)


def roughly(time: timedelta) -> str:
    """Rounded, in the largest unit of which there are at least two."""
    seconds = abs(time.total_seconds())
    unit, size = next(((unit, size) for unit, size in UNITS.items() if seconds >= 2 * size), ("minute", 60))
    count = round(seconds / size)
    return f"{count} {unit}{'' if count == 1 else 's'}"


def duration(time: timedelta | float | None) -> str:
    if time is None:
        return NOTHING
    seconds = max(0, time.total_seconds() if isinstance(time, timedelta) else time)
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"
