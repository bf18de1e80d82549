"""A calendar's occurrences between two times, whether it is a file or on a CalDAV server."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.contrib.auth.models import User

from agents.catalog import NoEffect
from agents.isolation.calendar.calendars import list_occurrences
from agents.isolation.calendar.types import Listing, Viewer
from agents.isolation.readers import Unreadable
from agents.services.calendar.caldav import Collection, find_collection
from agents.services.calendar.client import Client, has_login, username_of
from jobs.models import Service
from jobs.text.masks import MASK


async def occurrences_between(
    service: Service, user: User, start: datetime, end: datetime, zone: str, query: str = ""
) -> Listing:
    """Return those that overlap the span, which leaves out `end` itself. A ToolError says why it cannot."""
    return (await read_calendar(Client(service, user), start, end, zone, query))[1]


async def read_calendar(
    client: Client, start: datetime, end: datetime, zone: str, query: str = ""
) -> tuple[Collection | None, Listing]:
    """Also return the CalDAV collection, unless the calendar is a file."""
    collection, content = await _fetch(client, start, end)
    with reading(client.service):
        return collection, await list_occurrences(content, viewer_of(client, zone), start, end, query)


def is_plainly_a_file(service: Service) -> bool:
    address = service.base_url.lower()
    return address.startswith("webcal") or "?" in address or address.endswith(".ics")


def viewer_of(client: Client, zone: str) -> Viewer:
    addresses = [client.service.options.address, username_of(client.service)]
    return Viewer(zone, addresses, client.secrets.pattern, MASK)


@contextmanager
def reading(service: Service) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise NoEffect(f"The calendar {service} {error}.") from None


async def _fetch(client: Client, start: datetime, end: datetime) -> tuple[Collection | None, bytes]:
    """Try the likelier way first. A CalDAV server may answer a GET with a page, or with every event."""
    service = client.service
    may_be_caldav = not is_plainly_a_file(service)
    collection = await find_collection(client) if may_be_caldav and has_login(service) else None
    if not collection:
        answer = await client.read("GET", client.url)
        is_file = answer.status == 200 and b"BEGIN:VCALENDAR" in answer.content[:1000].upper()
        if not is_file and may_be_caldav and not has_login(service):
            collection = await find_collection(client)
        if not collection:
            if answer.status != 200:
                raise client.refusal(answer)
            return None, answer.content
    return collection, await collection.events(client, start, end)
