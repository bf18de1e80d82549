"""The tool that lists a calendar's events."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from agents.catalog import ToolError
from agents.conversations.times import zone_for
from agents.isolation.calendar.types import Listing, Occurrence, moment_of, time_in
from agents.services.calendar.kind import Calendar, is_writable
from agents.services.calendar.schedule import occurrences_between
from agents.services.calendar.times import When, end_of, in_words
from agents.tools.registry import Call
from agents.tools.services import verb
from jobs.models import Service
from jobs.worker import database

LONGEST = timedelta(days=3 * 366)
MOST_PROBLEMS, MOST_NAMED = 5, 20


@verb(Calendar, effect="read", private=True, activity="Reading the calendar {service}")
async def events(
    service: Service,
    call: Call,
    start: Annotated[When, Field(description="2031-07-07 or 2031-07-07T09:30, in the user's zone.")],
    end: Annotated[
        When | None, Field(description="A date includes that day. By default, start's day.")
    ] = None,
    query: Annotated[str, Field(max_length=200, description="Only events with all these words.")] = "",
    details: Annotated[bool, Field(description="Add descriptions and people.")] = False,
) -> str:
    """List the events of the calendar {service} between two times, with recurrences and clashes."""
    zone = ZoneInfo(await database.query(zone_for, call.attempt.run))
    first = moment_of(time_in(start), zone)
    last = end_of(end or first.date().isoformat(), zone)
    if not timedelta() < last - first <= LONGEST:
        raise ToolError("`end` must be after `start`, by three years at most.")
    found = await occurrences_between(service, call.principal, first, last, zone.key, query)
    head = f"From {first:%Y-%m-%d %H:%M} until {last:%Y-%m-%d %H:%M}, in {zone.key}. Events: {found.total:,}."
    return "\n".join(
        [head, *_problems(found), *_lines(found, first, call.room - 1500, is_writable(service), details)]
    )


def _problems(found: Listing) -> list[str]:
    more = len(found.problems) - MOST_PROBLEMS
    named = [f"Left out: {each}." for each in found.problems[:MOST_PROBLEMS]]
    return named + [f"Left out: {more:,} more."] * (more > 0)


def _lines(found: Listing, first: datetime, room: int, with_ids: bool, details: bool) -> Iterator[str]:
    for count, each in enumerate(found.occurrences):
        line = " | ".join(part.replace("|", "/") for part in _parts(each, with_ids) if part)
        line += "".join(f"\n  {part}" for part in _details(each) if details and part)
        room -= len(line) + 1
        if room < 0 and count:
            break
        yield line
    else:
        count = len(found.occurrences)
    if count < found.total:
        rest = found.occurrences[min(count, len(found.occurrences) - 1)].starts_at
        how = f"Go on with start={rest:%Y-%m-%dT%H:%M}" if rest > first else "Narrow it with `query`"
        yield f"{found.total - count:,} more did not fit. {how}."


def _parts(event: Occurrence, with_ids: bool) -> list[str]:
    return [
        in_words(*event.span),
        event.title or "(no title)",
        event.location and f"at {event.location}",
        event.state,
        "repeats" * bool(event.repeats),
        f"{len(event.attendees)} invited" * bool(event.attendees),
        "its time zone is unknown, so the time may be wrong" * event.unknown_zone,
        f"CLASH with {', '.join(event.clashes)}" * bool(event.clashes),
        f"id {event.id}" * with_ids,
    ]


def _details(event: Occurrence) -> list[str]:
    return [
        event.repeats and f"Repeats: {event.repeats}",
        event.organizer and f"Organizer: {event.organizer}",
        f"Invited: {some_of(event.attendees)}" * bool(event.attendees),
        " ".join(event.description.split()),
    ]


def some_of(people: list[str]) -> str:
    more = len(people) - MOST_NAMED
    return ", ".join(people[:MOST_NAMED]) + f" and {more} more" * (more > 0)
