"""Finding a CalDAV calendar from its own address, its account's or its server's, and asking it for events."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from yarl import URL

from agents.catalog import NoEffect
from agents.isolation.calendar.multistatus import CALDAV, DAV, Resource, resources_in
from agents.services.calendar.client import Client

MAX_BYTES = 1_000_000  # of a list of calendars
MARGIN = timedelta(days=1)  # a server puts whole days and floating times in a zone of its own choice
NAMESPACES = 'xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"'
PROPERTIES = f"""<?xml version="1.0" encoding="utf-8"?><propfind {NAMESPACES}><prop>
<resourcetype/><displayname/><current-user-principal/><c:calendar-home-set/><c:supported-calendar-component-set/>
</prop></propfind>"""
EVENTS = f"""<?xml version="1.0" encoding="utf-8"?><c:calendar-query {NAMESPACES}>
<prop><getetag/><c:calendar-data/></prop>
<c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
<c:time-range start="{{:%Y%m%dT%H%M%S}}Z" end="{{:%Y%m%dT%H%M%S}}Z"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""


class NoneChosen(NoEffect):
    """The names are the server's words, so they are not in the message."""

    def __init__(self, message: str, names: list[str]) -> None:
        super().__init__(message)
        self.names = names


@dataclass(frozen=True)
class Collection:
    url: URL
    name: str

    async def events(self, client: Client, start: datetime, end: datetime) -> bytes:
        """Servers expand recurrences each in their own way, so this asks for whole events."""
        query = EVENTS.format(start.astimezone(UTC) - MARGIN, end.astimezone(UTC) + MARGIN)
        answer = await client.read("REPORT", self.url, query, depth=1)
        if answer.status != 207:
            raise client.refusal(answer)
        return answer.content


async def find_collection(client: Client) -> Collection | None:
    """Return None if the address does not speak CalDAV."""
    found = await _properties(client, client.url)
    if not found and client.url.path == "/":
        found = await _properties(client, client.url.with_path("/.well-known/caldav"))
    if not found:
        return None
    url, resource = found[0]
    if resource.holds_events:
        return _collection(url, resource)
    if not resource.link(f"{CALDAV}calendar-home-set") and (
        principal := resource.link(f"{DAV}current-user-principal")
    ):
        url, resource = (await _properties(client, client.link(url, principal)) or found)[0]
    home = client.link(url, resource.link(f"{CALDAV}calendar-home-set"))
    if not client.is_own(home):
        raise NoEffect(
            f"{client.service} keeps its calendars on another host. Register a calendar's own address."
        )
    listed = await _properties(client, home, depth=1)
    return _chosen(client, [_collection(url, each) for url, each in listed if each.holds_events])


async def _properties(client: Client, url: URL, depth: int = 0) -> list[tuple[URL, Resource]]:
    answer = await client.read("PROPFIND", url, PROPERTIES, depth, MAX_BYTES)
    if answer.status in (401, 429, 502, 503, 504):
        raise client.refusal(answer)
    try:
        resources = await asyncio.to_thread(resources_in, answer.content)
    except ValueError:
        return []
    return [(client.link(answer.url, each.href), each) for each in resources]


def _collection(url: URL, resource: Resource) -> Collection:
    folder = url.with_path(f"{url.raw_path.rstrip('/')}/", encoded=True)
    return Collection(folder, resource.text(f"{DAV}displayname")[:100] or folder.parts[-2])


def _chosen(client: Client, collections: list[Collection]) -> Collection:
    wanted = client.service.options.calendar.strip().casefold()
    fitting = [each for each in collections if wanted in ("", each.name.casefold())]
    if len(fitting) == 1:
        return fitting[0]
    if not collections:
        raise NoEffect(f"{client.service} speaks CalDAV, but has no calendar for this login.")
    problem = f"has {len(fitting)} calendars{' of that name' * bool(wanted)}"
    raise NoneChosen(
        f"The account of {client.service} {problem}. Its setting `calendar` has to name one.",
        sorted(each.name for each in collections),
    )
