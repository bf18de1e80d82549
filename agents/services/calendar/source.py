"""Watching a calendar for the events that are about to begin."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from pydantic import Field

from agents.isolation.calendar.types import Occurrence
from agents.models.profile import zone_of
from agents.services.calendar.reading import some_of
from agents.services.calendar.schedule import occurrences_between
from agents.services.calendar.times import in_words
from agents.services.watching import calling
from jobs.models.sources import Found, Item, ServiceOptions, Source, SourceError, Watched, source
from jobs.worker import database

LONGEST_GAP = timedelta(days=7)  # between two looks, whose events are made up for
SECOND = timedelta(seconds=1)


class Options(ServiceOptions):
    minutes: int = Field(15, ge=0, le=30 * 24 * 60, strict=True, description="How long before each event.")
    query: str = Field("", max_length=200, description="Only events with all these words.")
    all_day: bool = Field(
        False, strict=True, description="Also events of whole days, which begin at midnight."
    )


@source
class Events(Source):
    """The cursor is the time of the last look. An occurrence's id holds its start, so a moved one is news."""

    service_kind = "calendar"
    schema = Options

    async def look(self, watched: Watched, cursor: Any) -> Found:
        service, options, now = watched.service, watched.options, timezone.now()
        since = min(max(datetime.fromisoformat(cursor), now - LONGEST_GAP), now) if cursor else now
        until = now + timedelta(minutes=options.minutes) + SECOND
        zone = watched.timezone or await database.query(zone_of, watched.principal.pk)
        async with calling(service):
            found = await occurrences_between(service, watched.principal, since, until, zone, options.query)
        if found.total > len(found.occurrences):
            advice = "Give a `query`, or fewer `minutes`."
            raise SourceError(
                f"{service} has {found.total:,} events in that time, which is too many. {advice}"
            )
        items = [
            _item(each, now)
            for each in found.occurrences
            if each.starts_at >= since
            and each.state != "declined"
            and (options.all_day or not each.whole_days)
        ]
        # An event that cannot be read is told of once. It may be read next time, so the cursor stays.
        faults = [Item(each, f"Left out: {each}", {"left_out": each}) for each in found.problems]
        return Found([*faults, *items], (since if faults else now).isoformat())


def _item(event: Occurrence, now: datetime) -> Item:
    data = {
        "id": event.id,
        "title": event.title,
        "start": event.start,
        "end": event.end,
        "all_day": event.whole_days,
        "late": "It was over" if event.ends_at < now else "It had begun" if event.starts_at < now else "",
        "state": event.state,
        "location": event.location,
        "organizer": event.organizer,
        "invited": some_of(event.attendees),
        "description": event.description,
        "unknown_zone": event.unknown_zone,
    }
    title = f"{in_words(*event.span)}: {event.title or '(no title)'}"
    return Item(event.id, title, {name: value for name, value in data.items() if value})
