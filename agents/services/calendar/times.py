"""Times as a model gives them, and as it and its user read them."""

from datetime import date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from agents.isolation.calendar.types import moment_of, time_in

DAY = timedelta(days=1)
YEARS = range(1900, 3000)


def _checked(text: str) -> str:
    try:
        if time_in(text).year in YEARS:
            return text
    except ValueError:
        pass
    raise ValueError("Give a date or a time, such as 2031-07-07 or 2031-07-07T09:30")


When = Annotated[str, AfterValidator(_checked)]


def is_day(text: str) -> bool:
    return not isinstance(time_in(text), datetime)


def end_of(text: str, zone: ZoneInfo) -> datetime:
    """An end that is a date includes that day."""
    return moment_of(time_in(text) + DAY * is_day(text), zone)


def in_words(start: date, end: date) -> str:
    """`end` is the first moment after it, or the first day."""
    if not (isinstance(start, datetime) and isinstance(end, datetime)):
        last = f" to {end - DAY:%a %Y-%m-%d}" * (end - start > DAY)
        return f"{start:%a %Y-%m-%d}{last}, all day"
    until = f"-{end:%H:%M}" if start.date() == end.date() else f" to {end:%a %Y-%m-%d %H:%M}"
    return f"{start:%a %Y-%m-%d %H:%M}{until * (end != start)}"
