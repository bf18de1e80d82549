"""A mailbox on an IMAP server. Nothing here expunges, and reading marks nothing as read."""

import asyncio
import hashlib
import imaplib
import re
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from django.contrib.auth.models import User

from agents.catalog import NoEffect, OutcomeUnknown, TryLater
from agents.services.mail.query import Criterion, Words
from agents.services.mail.servers import Server, connection_to, imap_server, log_in, reaching
from agents.tools.services import MAY_HAVE_ACTED
from jobs.models import Service

if TYPE_CHECKING:
    from agents.services.mail._imap import Client

T = TypeVar("T")
P = ParamSpec("P")

INBOX = "INBOX"
SEEN, FLAGGED, ANSWERED, DRAFT, DELETED = r"\Seen", r"\Flagged", r"\Answered", r"\Draft", r"\Deleted"
# The folders that have a role, and their names on servers that mark none.
ROLES = {
    "sent": ("sent", "sent items", "sent messages", "sent mail"),
    "drafts": ("drafts",),
    "archive": ("archive", "archives"),
    "junk": ("junk", "spam", "junk email"),
    "trash": ("trash", "deleted items", "deleted messages", "bin"),
    "all": ("all", "all mail"),
}
HEADERS = "FROM TO CC REPLY-TO DATE SUBJECT MESSAGE-ID IN-REPLY-TO REFERENCES AUTO-SUBMITTED"
HEADERS += " CONTENT-TYPE CONTENT-TRANSFER-ENCODING"
HEADER_BYTES, OPENING_BYTES = 32_000, 8000
MAX_BYTES, START_BYTES = 50_000_000, 2_000_000  # only the start of a larger message is read
FIRST_STRETCH, LONGEST_STRETCH = 1000, 8000  # messages that one SEARCH covers
FETCHED_AT_ONCE = 500


class Gone(NoEffect):
    """The message is not where its id says."""


@dataclass(frozen=True)
class MessageId:
    """A UID counts only with its folder's UIDVALIDITY: when that changes, it may be another message's."""

    folder: str
    validity: int
    uid: int

    def __str__(self) -> str:
        return f"{self.folder}:{self.validity}:{self.uid}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"([^\x00-\x1f]{1,500}):([0-9]{1,10}):([1-9][0-9]{0,9})", text)):
            raise ValueError("Give an id exactly as search gave it")
        return cls(found[1], int(found[2]), int(found[3]))


@dataclass(frozen=True)
class Entry:
    """A message as a list shows it."""

    id: MessageId
    flags: frozenset[str]
    size: int
    received_at: datetime | None
    headers: bytes
    opening: bytes  # of its body

    @property
    def start(self) -> bytes:
        return self.headers.rstrip() + b"\r\n\r\n" + self.opening

    @property
    def fingerprint(self) -> str:
        """It stays the same in any folder. A Message-ID alone would not do, since anyone can copy one."""
        return hashlib.sha256(self.start).hexdigest()[:32]


@dataclass(frozen=True)
class Found:
    ids: list[MessageId]  # newest first
    total: int | None  # if the search reached the folder's oldest message
    goes_on_from: MessageId | None  # there may be more that are older than this one


def _in_thread(
    method: Callable[Concatenate["Mailbox", P], T],
) -> Callable[Concatenate["Mailbox", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(mailbox: "Mailbox", /, *arguments: P.args, **options: P.kwargs) -> T:
        try:
            return await mailbox.run(partial(method, mailbox, *arguments, **options))
        except imaplib.IMAP4.readonly:
            raise NoEffect("The folder is read-only.") from None
        except (imaplib.IMAP4.abort, OSError) as error:
            if mailbox.has_acted:
                raise OutcomeUnknown(f"{mailbox.server} hung up. {MAY_HAVE_ACTED}") from None
            raise TryLater(f"{mailbox.server} hung up.\n{error}") from None
        except imaplib.IMAP4.error as error:
            is_passing = re.search(r"\[(?:UNAVAILABLE|INUSE)\]", words := str(error).partition("\n")[0])
            raise (TryLater if is_passing else NoEffect)(f"{mailbox.server} refused.\n{words}") from None

    return call


class Mailbox:
    """The client blocks, so each mailbox has a thread, which ends when its connection is cut."""

    client: "Client"

    def __init__(self, server: Server) -> None:
        self.server, self.thread = server, ThreadPoolExecutor(1, "imap")
        self.has_acted = False  # a change has been sent
        self.selected: tuple[str, bool] | None = None
        self.validity = self.count = 0  # of the selected folder

    def run(self, function: Callable[[], T]) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self.thread, function)

    @classmethod
    @asynccontextmanager
    async def opened(cls, service: Service, user: User) -> AsyncIterator[Self]:
        mailbox = cls(imap_server(service))
        async with connection_to(service, mailbox.server) as connection:
            try:
                async with reaching(service, mailbox.server):
                    await mailbox._log_in(service, user, connection)
                yield mailbox
            finally:
                mailbox.thread.submit(mailbox._close, connection)
                mailbox.thread.shutdown(wait=False)

    async def _log_in(self, service: Service, user: User, connection: socket.socket) -> None:
        def attempt(secret: str) -> Awaitable[None]:
            return self.run(partial(self.client.log_in, secret, bool(service.oauth)))

        try:
            await self.run(partial(self._connect, connection))
            await log_in(service, user, self.server, attempt)
        except imaplib.IMAP4.error:  # its words may quote the login
            raise TryLater(f"{self.server} hung up, or does not speak IMAP on that port.") from None

    def _connect(self, connection: socket.socket) -> None:
        from agents.services.mail._imap import Client

        self.client = Client(self.server, connection)

    def _close(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, AttributeError):
            self.client.shutdown()

    @cached_property
    def _folders(self) -> dict[str, str]:
        """Each folder's role, or an empty one."""
        roles, guesses = dict[str, str](), dict[str, str]()
        for flags, separator, listed in self.client.list_folders():
            name = INBOX if listed.upper() == INBOX else listed
            marks = {each.decode().lower().lstrip("\\") for each in flags}
            if not marks & {"noselect", "nonexistent"}:
                roles[name] = min(marks & ROLES.keys(), default="")
                short = name.removeprefix(INBOX + (separator or b"").decode()).lower()
                guesses |= {role: name for role, names in ROLES.items() if short in names}
        guessed = {name: role for role, name in guesses.items() if role not in roles.values()}
        return {name: role or guessed.get(name, "") for name, role in roles.items()}

    @_in_thread
    def folders(self) -> dict[str, str]:
        return self._folders

    @_in_thread
    def folder_named(self, name: str) -> str:
        """Find a folder by its name, in any case, or by its role."""
        if name.upper() in ("", INBOX):
            return INBOX
        roles = [role for role, names in ROLES.items() if name.lower() in names]
        roles += ["all"] * (roles == ["archive"])  # Gmail's
        found = [each for each in self._folders if each == name]
        found += [each for each in self._folders if each.casefold() == name.casefold()]
        found += [each for role in roles for each, its in self._folders.items() if its == role]
        if not found:
            raise NoEffect(f"There is no such folder. There are:\n{', '.join(list(self._folders)[:200])}")
        return found[0]

    @_in_thread
    def folder_for(self, role: str) -> str:
        """Return the folder with this role, and make it if there is none."""
        if not (name := next((each for each, its in self._folders.items() if its == role), "")):
            own = self.client.namespace().personal if self.client.has_capability("NAMESPACE") else None
            self.client.create_folder(name := (own[0][0] if own else "") + role.title())
            self._folders[name] = role
            self.client.subscribe_folder(name)  # or some mail programs would hide it
        return name

    def _select(self, folder: str, to_change: bool = False) -> None:
        if self.selected not in ((folder, to_change), (folder, True)):
            self.selected = None
            state = self.client.select_folder(folder, readonly=not to_change)
            self.selected = folder, to_change
            self.validity, self.count = state[b"UIDVALIDITY"], state[b"EXISTS"]

    def _go_to(self, id: MessageId, to_change: bool = False) -> None:
        if id.folder != INBOX and id.folder not in self._folders:
            raise Gone("The id's folder does not exist. Search again.")
        self._select(id.folder, to_change)
        if self.validity != id.validity:
            raise Gone("The id is out of date, since the server has renumbered its folder. Search again.")

    @_in_thread
    def search(
        self, folder: str, criteria: Sequence[Criterion], most: int, seconds: float, below: MessageId | None
    ) -> Found:
        """Go back from the newest message a stretch at a time, since a server may have to read each one."""
        self._select(folder)
        if below:
            self._go_to(below)
            criteria = ["NOT", "UID", f"{below.uid}:4294967295", *criteria]
        uids, left, stretch = set[int](), self.count, FIRST_STRETCH
        deadline = time.monotonic() + seconds
        while left and len(uids) <= most:
            first = max(left - stretch, 0) + 1
            uids.update(self.client.find([f"{first}:{left}", "UNDELETED", *criteria]))
            left, stretch = first - 1, min(2 * stretch, LONGEST_STRETCH)
            if time.monotonic() > deadline:
                break
        ids = [MessageId(folder, self.validity, uid) for uid in sorted(uids, reverse=True)[:most]]
        if len(uids) > most:
            return Found(ids, None if left else len(uids), ids[-1])
        if left:
            return Found(ids, None, MessageId(folder, self.validity, self.client.find([str(left + 1)])[0]))
        return Found(ids, len(uids), None)

    @_in_thread
    def validity_of(self, folder: str) -> int:
        self._select(folder)
        return self.validity

    @_in_thread
    def uids(self, folder: str, criteria: Sequence[Criterion]) -> list[int]:
        """Return all that match, lowest first. The criteria must be ones that need no message read."""
        self._select(folder)
        return self.client.find(["UNDELETED", *criteria]) if self.count else []

    @_in_thread
    def arrivals(self, folder: str, uids: Sequence[int]) -> dict[int, datetime]:
        self._select(folder)
        fetched = self._fetch(uids, ["INTERNALDATE"])
        return {uid: facts[b"INTERNALDATE"] for uid, facts in fetched.items() if facts.get(b"INTERNALDATE")}

    def _fetch(self, uids: Sequence[int], parts: list[str]) -> dict[int, dict[bytes, Any]]:
        """Servers limit the length of a command."""
        fetched = {}
        for start in range(0, len(uids), FETCHED_AT_ONCE):
            fetched.update(self.client.fetch(uids[start : start + FETCHED_AT_ONCE], parts))
        return fetched

    def _entries(self, ids: Sequence[MessageId]) -> list[Entry]:
        parts = [f"BODY.PEEK[HEADER.FIELDS ({HEADERS})]", f"BODY.PEEK[TEXT]<0.{OPENING_BYTES}>"]
        fetched = self._fetch([each.uid for each in ids], ["FLAGS", "RFC822.SIZE", "INTERNALDATE", *parts])
        entries = [
            Entry(
                id,
                frozenset(each.decode(errors="replace").title() for each in facts[b"FLAGS"]),
                facts[b"RFC822.SIZE"],
                facts[b"INTERNALDATE"],
                _section(facts, b"BODY[HEADER")[:HEADER_BYTES],
                _section(facts, b"BODY[TEXT")[:OPENING_BYTES],
            )
            for id in ids
            if b"RFC822.SIZE" in (facts := fetched.get(id.uid, {}))
        ]
        return [each for each in entries if DELETED not in each.flags]

    @_in_thread
    def entries(self, ids: Sequence[MessageId]) -> list[Entry]:
        """Describe those that are still there, of some messages of one folder."""
        if ids:
            self._go_to(ids[0])
        return self._entries(ids)

    async def entry(self, id: MessageId) -> Entry:
        if not (found := await self.entries([id])):
            raise Gone("That message has been moved or deleted. A move changes its id.")
        return found[0]

    @_in_thread
    def content(self, entry: Entry) -> bytes:
        """Return the message as it came, or its start if it has more than MAX_BYTES."""
        self._go_to(entry.id)
        part = "BODY.PEEK[]" if entry.size <= MAX_BYTES else f"BODY.PEEK[]<0.{START_BYTES}>"
        if not (
            content := _section(self.client.fetch([entry.id.uid], [part]).get(entry.id.uid, {}), b"BODY[")
        ):
            raise Gone("That message has just been moved or deleted.")
        return content

    @_in_thread
    def locate(self, id: MessageId, message_id: str, fingerprint: str, anywhere: bool) -> MessageId:
        """Return a message's present id, in its folder or else `anywhere`."""
        with suppress(Gone):
            self._go_to(id)
            # After a login to another account, the same id may name another message.
            if any(each.fingerprint == fingerprint for each in self._entries([id])):
                return id
        others = [each for each in self._folders if anywhere and each != id.folder]
        for folder in filter(self._folders.__contains__, [id.folder, *others] if message_id else []):
            self._select(folder)
            uids = self.client.find(["UNDELETED", "HEADER", "Message-ID", Words(message_id)])[:20]
            for each in self._entries(
                [replace(id, folder=folder, validity=self.validity, uid=n) for n in uids]
            ):
                if each.fingerprint == fingerprint:
                    return each.id
        raise Gone("That message has been moved or deleted since.")

    @_in_thread
    def set_flags(self, id: MessageId, flags: dict[str, bool]) -> None:
        self._go_to(id, to_change=True)
        self.has_acted = True
        for flag, is_set in flags.items():
            (self.client.add_flags if is_set else self.client.remove_flags)([id.uid], [flag], silent=True)

    @_in_thread
    def move(self, id: MessageId, folder: str) -> MessageId | None:
        """Return the new id, if the server tells it."""
        self._go_to(id, to_change=True)
        can_move, self.has_acted = self.client.has_capability("MOVE"), True
        (self.client.move if can_move else self.client.copy)([id.uid], folder)
        place = self.client.place_of_copy()
        if not can_move:
            try:
                self.client.add_flags([id.uid], [DELETED], silent=True)
            except imaplib.IMAP4.error:
                raise OutcomeUnknown("It was copied, but the original may still be in its folder.") from None
        return MessageId(folder, int(place[0]), int(place[2])) if place else None

    @_in_thread
    def holds(self, folder: str, message_id: str) -> bool:
        """Whether the message is among the folder's latest."""
        self._select(folder)
        latest = f"{max(self.count - 50, 1)}:*"
        return bool(self.count and self.client.find([latest, "HEADER", "Message-ID", Words(message_id)]))

    @_in_thread
    def append(self, folder: str, content: bytes, flags: Sequence[str]) -> None:
        self.has_acted = True
        self.client.append(folder, content, flags)


def _section(facts: dict[bytes, Any], start: bytes) -> bytes:
    """Servers spell a section's name in different ways."""
    found = next((value for name, value in facts.items() if name.startswith(start)), None)
    return found if isinstance(found, bytes) else b""
