"""Money and time, as the console and the terminal show them."""

from datetime import timedelta
from decimal import Decimal

NOTHING = "\N{EN DASH}"


def dollars(amount: Decimal | float | None) -> str:
    if amount is None:
        return NOTHING
    if 0 < amount < 0.0001:
        return "< $0.0001"
    return f"${Decimal(str(amount)):,.{4 if 0 < amount < 0.1 else 2}f}"


def duration(time: timedelta | float | None) -> str:
    if time is None:
        return NOTHING
    seconds = max(0, time.total_seconds() if isinstance(time, timedelta) else time)
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"
