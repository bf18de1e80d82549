"""What a calendar's reader is asked, and what it answers. Times are in ISO 8601, in the user's zone."""

import hashlib
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

ID = r"[0-9a-f]{8}-[0-9a-f]{8}"
LONGEST_DESCRIPTION = 2000  # characters. A longer one is cut


@dataclass(frozen=True)
class Viewer:
    zone: str  # floating times and whole days are in it too
    addresses: list[str]  # the owner's, which show what they have declined
    secrets: str  # a pattern
    mask: str  # what takes their place


@dataclass(frozen=True)
class Occurrence:
    id: str  # a digest of its event's UID, and the minute at which it starts
    title: str
    start: str
    end: str  # for whole days, the midnight after the last
    whole_days: bool
    state: Literal["", "tentative", "free", "declined"]
    repeats: str  # its series' RRULE, or "RDATE" if it has none. Empty for a single event
    location: str
    description: str
    organizer: str
    attendees: list[str]
    unknown_zone: bool  # so its times are taken to be in the user's
    clashes: list[str] = field(default_factory=list)  # the times of a few busy events that overlap it

    @property
    def starts_at(self) -> datetime:
        return datetime.fromisoformat(self.start)

    @property
    def ends_at(self) -> datetime:
        return datetime.fromisoformat(self.end)

    @property
    def span(self) -> tuple[date, date]:
        start, end = self.starts_at, self.ends_at
        return (start.date(), end.date()) if self.whole_days else (start, end)

    @property
    def is_busy(self) -> bool:
        return self.start != self.end and not self.whole_days and self.state not in ("free", "declined")


@dataclass
class Listing:
    occurrences: list[Occurrence] = field(default_factory=list)  # by their start
    total: int = 0  # with those that did not fit
    problems: list[str] = field(default_factory=list)  # one for each event that is left out


@dataclass(frozen=True)
class Edit:
    """None leaves a thing as it is. `start` and `end` come together, and are dates for whole days."""

    title: str | None = None
    location: str | None = None
    description: str | None = None
    start: str | None = None
    end: str | None = None
    cancelled: bool = False


@dataclass(frozen=True)
class Rewrite:
    href: str
    etag: str
    before: Occurrence  # for a series, as its rule gives that occurrence
    guests: list[str]  # of any occurrence
    text: str  # the whole resource, edited
    id: str  # the occurrence's, once edited


def time_in(text: str) -> date:
    """Parse a date, or a date with a time."""
    return date.fromisoformat(text) if len(text) <= len("2031-07-07") else datetime.fromisoformat(text)


def moment_of(time: date, zone: ZoneInfo) -> datetime:
    """Give it the zone's fixed offset, so that it compares rightly while the clocks change."""
    wall = time if isinstance(time, datetime) else datetime.combine(time, datetime.min.time())
    instant = wall.replace(tzinfo=wall.tzinfo or zone).astimezone(ZoneInfo("UTC"))
    return datetime.fromisoformat(instant.astimezone(zone).isoformat())


def id_of(uid: str, start: datetime) -> str:
    minute = int(start.timestamp() // 60).to_bytes(4, signed=True)
    return f"{hashlib.sha256(uid.encode()).hexdigest()[:8]}-{minute.hex()}"


def minute_in(id: str) -> int:
    """Return the Unix time, in minutes, at which the occurrence starts."""
    return int.from_bytes(bytes.fromhex(id[-8:]), signed=True)
