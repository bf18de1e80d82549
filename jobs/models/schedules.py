"""When a task fires: a cron expression in a time zone, or one moment."""

import copy
import re
import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any, Self

from cron_descriptor import Options, get_description
from croniter import CroniterBadDateError, croniter
from django.core.exceptions import ValidationError

SECOND = timedelta(seconds=1)
LONG_AGO = datetime(2000, 1, 1)  # noqa: DTZ001  a wall-clock time
NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d{1,4}))?", re.ASCII)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class Field:
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    def expand(self, text: str) -> str:
        """The values as a plain list. croniter reads some ranges and steps otherwise than cron does."""
        return ",".join(map(str, sorted({value for term in text.split(",") for value in self._values(term)})))

    def simplify(self, text: str) -> str:
        """Rewrite it for cron-descriptor, which misreads leading zeros, listed ranges and named steps."""
        plain = re.sub(r"\b0+(?=\d)", "", text)
        return self.expand(text) if "," in text or (self.words and "/" in text) else plain

    def _values(self, term: str) -> range:
        found = TERM.fullmatch(term)
        if not found:
            raise ValueError(
                f"The {self.name} {term!r} is not a number, a range or '*', with or without a step."
            )
        first, last, step = found.groups()
        if step and not 0 < int(step) <= self.high + 1 - self.low:
            raise ValueError(f"The step in the {self.name} {term!r} is out of range.")
        if first and step and not last:
            raise ValueError(f"The {self.name} {term!r} is ambiguous: write {first}-{self.high}/{step}.")
        low, high = (self._number(first), self._number(last or first)) if first else (self.low, self.high)
        if low > 0 and last == "sun":
            high = 7
        if low > high:
            raise ValueError(f"The {self.name} range {term!r} runs backwards: write it as two ranges.")
        return range(low, high + 1, int(step or 1))

    def _number(self, word: str) -> int:
        if word in self.words:
            return self.low + self.words.index(word)
        if word.isdigit() and self.low <= int(word) <= self.high:
            return int(word)
        names = f", or {self.words[0]} to {self.words[-1]}" if self.words else ""
        raise ValueError(f"The {self.name} {word!r} is not {self.low} to {self.high}{names}.")


FIELDS = (
    Field("minute", 0, 59),
    Field("hour", 0, 23),
    Field("day of the month", 1, 31),
    Field("month", 1, 12, MONTHS),
    Field("weekday", 0, 7, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
    Field("second", 0, 59),
)


@dataclass(frozen=True)
class Schedule:
    cron: str
    patterns: tuple[str, ...]  # a wall-clock time is a tick if it matches any of them in every field
    zone: zoneinfo.ZoneInfo
    fixed: bool  # names a time of day, so fires once however the clocks change

    @classmethod
    def parse(cls, cron: str, timezone: str) -> Self:
        zone = zone_named(timezone)
        try:
            patterns, fixed = _read(cron)
        except ValueError as error:
            other = _with_seconds_first(cron)
            advice = f" Seconds go last here. If you mean {_reading(other)}." if other else ""
            raise ValidationError({"cron": f"{error}{advice}"}) from None
        return cls(cron, patterns, zone, fixed)

    def __str__(self) -> str:
        return f"{_described(self.cron)} ({self.zone})"

    def ticks(self, after: datetime) -> Iterator[datetime]:
        while True:
            yield (after := self.after(after))

    def after(self, moment: datetime) -> datetime:
        """The first tick that is later than the moment, in UTC."""
        wall = moment.astimezone(self.zone).replace(tzinfo=None, microsecond=0, fold=0)
        starts = [wall]
        first, second = self._instants(wall)
        if not self.fixed and first <= moment < second:  # the clocks are about to go back, and repeat this
            starts.append(self._wall(self._change(first, second)) - SECOND)
        return min(self._first(pattern, start, moment) for pattern in self.patterns for start in starts)

    def _first(self, pattern: str, start: datetime, moment: datetime) -> datetime:
        walls = _matches(pattern, start)
        return next(tick for wall in walls for tick in self._ticks_at(wall) if tick > moment)

    def _ticks_at(self, wall: datetime) -> list[datetime]:
        first, second = self._instants(wall)
        if first > second:  # the clocks jump over it
            return [self._change(second, first)] if self.fixed else []
        return [first] if self.fixed else [first, second]

    def _instants(self, wall: datetime) -> tuple[datetime, datetime]:
        first, second = (wall.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return first, second

    def _wall(self, instant: datetime) -> datetime:
        return instant.astimezone(self.zone).replace(tzinfo=None, fold=0)

    def _change(self, before: datetime, after: datetime) -> datetime:
        """The instant between these two at which the zone's offset changes."""
        offset = before.astimezone(self.zone).utcoffset()
        while after - before > SECOND:
            middle = before + (after - before) // SECOND // 2 * SECOND
            unchanged = middle.astimezone(self.zone).utcoffset() == offset
            before, after = (middle, after) if unchanged else (before, middle)
        return after


def is_ambiguous(cron: str) -> bool:
    """Whether it makes sense with the seconds last, as here, and also first, as in Spring and n8n."""
    texts = _split(cron)
    if not (_is_valid(cron) and (other := _with_seconds_first(cron))):
        return False
    is_far_fetched = texts[0] == "*" and texts[5] != "*"  # each second, but only on some weekdays
    return not is_far_fetched and _fields(other) != _fields(cron)


def refuse_if_ambiguous(cron: str) -> None:
    if is_ambiguous(cron):
        readings = _reading(_without_zero_seconds(cron)), _reading(_with_seconds_first(cron))
        problem = "It reads two ways. With the seconds last it means {}. With the seconds first it means {}."
        raise ValidationError({"cron": problem.format(*readings)})


def unambiguous(cron: str) -> str:
    """Return the same schedule in a form that is not refused. Seconds of two digits cannot be a weekday."""
    if not is_ambiguous(cron):
        return cron
    *others, seconds = _split(cron)
    return " ".join([*others, re.sub(r"(?<![/\d])\d(?!\d)", r"0\g<0>", seconds.replace("*", "0-59"))])


def _with_seconds_first(cron: str) -> str:
    """Return what six fields mean if the seconds are first, in this module's order, or "" if nothing."""
    texts = _split(cron)
    if len(texts) != len(FIELDS) or re.search(r"\d\d", texts[-1]):
        return ""
    moved = " ".join([*texts[1:], texts[0]])
    return _without_zero_seconds(moved) if _is_valid(moved) else ""


def _without_zero_seconds(cron: str) -> str:
    return " ".join(_split(cron)).removesuffix(" 0")


def _fields(cron: str) -> list[str]:
    return list(map(Field.expand, FIELDS, [*_split(cron), "0"]))


def _is_valid(cron: str) -> bool:
    try:
        return bool(_read(cron))
    except ValueError:
        return False


def _reading(cron: str) -> str:
    return f'"{_described(cron)}": write {unambiguous(cron)}'


def _described(cron: str) -> str:
    texts = _split(cron)
    return in_words(list(map(Field.simplify, FIELDS, texts)), _either_day(texts))


def zone_named(name: str) -> zoneinfo.ZoneInfo:
    if name not in _zone_names():
        raise ValidationError({"timezone": f"{name!r} is not a time zone. One is Europe/Berlin."})
    return zoneinfo.ZoneInfo(name)


def local_time(moment: datetime, zone: str) -> str:
    """Such as "Wednesday 2031-07-09 09:00 Pacific/Auckland"."""
    return f"{moment.astimezone(zoneinfo.ZoneInfo(zone)):%A %Y-%m-%d %H:%M} {zone}"


@cache
def _zone_names() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime"}


def _split(cron: str) -> list[str]:
    return NICKNAMES.get(cron.strip().lower(), cron).lower().split()


def _either_day(texts: list[str]) -> bool:
    """Whether the day of the month or the weekday is enough. Otherwise both must match."""
    return not texts[2].startswith("*") and not texts[4].startswith("*")


@lru_cache(maxsize=16_384)
def _read(cron: str) -> tuple[tuple[str, ...], bool]:
    texts = _split(cron)
    if len(texts) not in (5, 6):
        raise ValueError(
            "Give five fields (minute, hour, day of the month, month, weekday), with seconds as a sixth "
            f"if you like, or one of {', '.join(NICKNAMES)}. Leave out a crontab line's command."
        )
    values = [field.expand(text) for field, text in zip(FIELDS, texts, strict=False)]
    patterns = [values]
    if _either_day(texts):
        patterns = [[*values[:2], "*", *values[3:]], [*values[:4], "*", *values[5:]]]
    possible = tuple(filter(_ever_matches, map(" ".join, patterns)))
    if not possible:
        raise ValueError("It can never fire: none of those months has such a day.")
    return possible, not texts[0].startswith("*") and not texts[1].startswith("*")


def _ever_matches(pattern: str) -> bool:
    try:
        return bool(next(_matches(pattern, LONG_AGO)))
    except CroniterBadDateError:
        return False


@lru_cache(maxsize=16_384)
def _compiled(pattern: str) -> Any:
    return croniter(pattern, LONG_AGO, day_or=False, max_years_between_matches=50)


def _matches(pattern: str, start: datetime) -> Iterator[datetime]:
    walls = copy.copy(_compiled(pattern))
    walls.set_current(start, force=True)
    while True:
        yield walls.get_next(datetime)


def in_words(fields: list[str], either_day: bool = False) -> str:
    minute, hour, day, month, weekday, *second = fields
    if not either_day:
        words = _english(*second, minute, hour, day, month, weekday)
        if day == weekday == "*" and not hour.startswith("*"):  # "At 09:00" alone reads as once
            time = _english(*second, minute, hour, "*", "*", "*")
            return f"{time}, every day{words.removeprefix(time)}"
        return words
    # cron-descriptor would read as if both days had to match.
    by_day, by_weekday = (
        in_words([minute, hour, d, month, w, *second]) for d, w in [(day, "*"), ("*", weekday)]
    )
    return f"{by_day}; and {by_weekday[0].lower()}{by_weekday[1:].replace('only on', 'on')}"


def _english(*fields: str) -> str:
    options = Options()
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    return str(get_description(" ".join(fields), options))


@dataclass(frozen=True)
class Once:
    at: datetime
    zone: str

    def __str__(self) -> str:
        return f"Once, on {local_time(self.at, self.zone)}"

    def ticks(self, after: datetime) -> Iterator[datetime]:
        if self.at > after:
            yield self.at
