"""Watching a mailbox's folder for the mail that comes into it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import Field

from agents.isolation.mail.messages import read_messages
from agents.isolation.mail.types import Message
from agents.isolation.readers import Unreadable
from agents.services.mail.mailbox import ANSWERED, MAX_BYTES, OPENING_BYTES, Entry, Gone, Mailbox, MessageId
from agents.services.watching import calling
from jobs.models.sources import FIRST_ITEMS, Found, Item, ServiceOptions, Source, SourceError, Watched, source

MOST_MAILS = 1000  # in one look. The next takes up the rest
REMEMBERED = 200  # mails, by which the place is found again when the server renumbers the folder
SEARCHED = 2000  # of the newest mails, for those
LONGEST_TEXT = 4000  # characters
TEXT_FILE = "mail.txt"


class Options(ServiceOptions):
    folder: str = Field("", max_length=500, description="By default, the inbox.")


@dataclass
class Cursor:
    folder: str
    validity: int
    uid: int = 0  # the highest that has been listed
    waiting: list[int] = field(default_factory=list)  # UIDs that are listed, and still to be read
    recent: list[list[Any]] = field(default_factory=list)  # the last mails' fingerprints and times of arrival
    has_all: bool = True  # whether `recent` has every mail that is no news
    latest: float = 0  # time of arrival

    def remember(self, entries: Sequence[Entry]) -> None:
        recent = self.recent + [[each.fingerprint, _arrival(each)] for each in entries]
        self.recent, self.has_all = recent[-REMEMBERED:], self.has_all and len(recent) <= REMEMBERED
        self.latest = min(max([self.latest, *map(_arrival, entries)]), time.time())


@source
class Mails(Source):
    service_kind = "mail"
    schema = Options

    async def look(self, watched: Watched, cursor: Any) -> Found:
        async with calling(watched.service), Mailbox.opened(watched.service, watched.principal) as mailbox:
            folder = await mailbox.folder_named(watched.options.folder)
            entries, place = await (
                _since(mailbox, folder, Cursor(**cursor)) if cursor else _first(mailbox, folder)
            )
        items = list(map(_item, entries, await _read(entries)))
        return Found(items, None if asdict(place) == cursor else asdict(place))

    async def files(self, watched: Watched, item: Item) -> Mapping[str, bytes]:
        """Return its attachments, and its text if the item does not have all of it."""
        if not (item.data.get("partial") or item.data.get("attachments")):
            return {}
        fingerprint, _, message_id = item.key.partition(" ")
        async with calling(watched.service), Mailbox.opened(watched.service, watched.principal) as mailbox:
            try:
                id = await mailbox.locate(
                    MessageId.parse(item.data["id"]), message_id, fingerprint, anywhere=True
                )
                content = await mailbox.content(entry := await mailbox.entry(id))
            except Gone:
                return {}
        try:
            (message,) = await read_messages([content])
        except Unreadable as error:
            raise SourceError(f"The mail {id} {error}.") from None
        files = {} if message.text == item.data.get("text", "") else {TEXT_FILE: message.text.encode()}
        for name, attached in message.attachments if entry.size <= MAX_BYTES else []:
            while name in files:
                name = f"{len(files)}-{name}"
            files[name] = attached
        return files


async def _newest(mailbox: Mailbox, folder: str, most: int) -> tuple[list[Entry], Cursor]:
    """Return them oldest first, with a cursor that stands after them."""
    found = await mailbox.search(folder, [], most, seconds=float("inf"), below=None)
    place = Cursor(
        folder, mailbox.validity, found.ids[0].uid if found.ids else 0, has_all=not found.goes_on_from
    )
    return await mailbox.entries(found.ids[::-1]), place


async def _first(mailbox: Mailbox, folder: str) -> tuple[list[Entry], Cursor]:
    entries, place = await _newest(mailbox, folder, REMEMBERED)
    place.remember(entries)
    return entries[-FIRST_ITEMS:], place


async def _since(mailbox: Mailbox, folder: str, place: Cursor) -> tuple[list[Entry], Cursor]:
    if (place.folder, place.validity) != (folder, await mailbox.validity_of(folder)):
        place = await _renumbered(mailbox, folder, place)
    # Not `N:*`, which always includes the newest mail.
    uids = place.waiting + await mailbox.uids(folder, ["UID", f"{place.uid + 1}:4294967295"])
    entries = await mailbox.entries([MessageId(folder, place.validity, each) for each in uids[:MOST_MAILS]])
    place = replace(place, uid=max([place.uid, *uids]), waiting=uids[MOST_MAILS:])
    place.remember(entries)
    return entries, place


async def _renumbered(mailbox: Mailbox, folder: str, old: Cursor) -> Cursor:
    """Find what has not been seen. A move to another server may keep the mails' order, or their times."""
    entries, place = await _newest(mailbox, folder, SEARCHED)
    times = dict(old.recent)
    known = [each for each in entries if each.fingerprint in times]
    if old.has_all:
        new = set(await mailbox.uids(folder, []))
    else:
        new = set()
        order = list(dict.fromkeys(each.fingerprint for each in known))
        if known and order == [each for each in times if each in order]:
            new |= {each.id.uid for each in entries if each.id.uid > known[-1].id.uid}
        # If the times have been set anew, those of the known mails say when that was.
        moved = [_arrival(each) for each in known if _arrival(each) != times[each.fingerprint]]
        new |= await _arrived_after(mailbox, folder, max([old.latest, *moved]))
    waiting = sorted(uid for uid in new - {each.id.uid for each in known} if uid <= place.uid)
    return replace(old, folder=folder, validity=place.validity, uid=place.uid, waiting=waiting)


async def _arrived_after(mailbox: Mailbox, folder: str, moment: float) -> set[int]:
    day = datetime.fromtimestamp(moment, UTC).date() - timedelta(days=1)  # the server's days may be behind
    arrivals = await mailbox.arrivals(folder, await mailbox.uids(folder, ["SINCE", day]))
    return {uid for uid, at in arrivals.items() if at.timestamp() > moment}


def _arrival(entry: Entry) -> float:
    return entry.received_at.timestamp() if entry.received_at else 0


async def _read(entries: Sequence[Entry]) -> Sequence[Message | None]:
    """A mail that the reader fails on is None, and does not keep the others from being read."""
    try:
        return await read_messages([each.start for each in entries])
    except Unreadable:
        half = len(entries) // 2
        return [*await _read(entries[:half]), *await _read(entries[half:])] if half else [None]


def _item(entry: Entry, message: Message | None) -> Item:
    """Its key outlasts its id, unless it lacks the Message-ID that would tell it from an equal mail."""
    key = f"{entry.fingerprint} {(message and message.message_id) or entry.id}"
    if not message:
        return Item(key, "A mail that cannot be read", {"id": str(entry.id), "error": "It cannot be read."})
    is_whole = len(entry.opening) < OPENING_BYTES
    data = {
        "id": str(entry.id),
        **{name.lower(): value for name, value in message.headers.items()},
        "automatic": message.is_automatic,
        "answered": ANSWERED in entry.flags,
        "text": message.text[:LONGEST_TEXT],
        "attachments": [name[:200] for name, _ in message.attachments] if is_whole else [],
        "partial": not is_whole or len(message.text) > LONGEST_TEXT,
    }
    title = f"{message.headers.get('From', '')[:80]}: {message.subject[:110] or '(no subject)'}"
    return Item(key, title, {name: value for name, value in data.items() if value})
