"""What a chat service has to do, and what passes between it and Nightcrew."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import aiohttp

from jobs import network
from jobs.text.markup import Span

T = TypeVar("T")

GATEWAY_TIMEOUTS = (504, 524)  # the service behind the gateway may still act
MAX_DOWNLOAD_BYTES = 20_000_000
TOO_LARGE = f"It is larger than {MAX_DOWNLOAD_BYTES // 10**6} MB."


class Unavailable(Exception):
    """The service did not answer, or asks for a wait. Try again."""

    def __init__(self, reason: str, seconds: float = 0, *, may_have_arrived: bool = False) -> None:
        super().__init__(reason)
        self.seconds, self.may_have_arrived = seconds, may_have_arrived


class Rejected(Exception):
    """The service has refused this request, and would again."""


class Moved(Rejected):
    """The chat has a new address."""

    def __init__(self, address: str) -> None:
        super().__init__("The chat has moved.")
        self.address = address


async def tried_thrice(transfer: Callable[[], Awaitable[T]]) -> T:
    """For a file, which may be failing by its own fault, and so is not tried for ever."""
    for pause in (1, 3):
        try:
            return await transfer()
        except Unavailable as trouble:
            if trouble.seconds:
                raise
        await asyncio.sleep(pause)
    return await transfer()


class Place(NamedTuple):
    address: str  # of a private chat or a group
    thread: str = ""


class Button(NamedTuple):
    label: str
    data: str  # of up to 64 bytes


class Attachment(NamedTuple):
    name: str
    download: Callable[[], Awaitable[bytes]]
    is_voice: bool = False
    seconds: float = 0  # of a voice message, if known


class Quote(NamedTuple):
    """A message that another replies to or forwards."""

    text: str
    attachments: Sequence[Attachment]
    is_foreign: bool  # someone else wrote it


@dataclass(frozen=True)
class Said:
    """A message in a private chat, or one in a group that is meant for the bot."""

    key: str  # the same whenever this message comes
    account: str
    name: str
    place: Place
    is_private: bool
    text: str  # without the mention. A command begins with "/"
    attachments: Sequence[Attachment] = ()
    quotes: Sequence[Quote] = ()
    is_for_any_bot: bool = False  # a command in a group that names none
    in_side_thread: bool = False  # its thread is no conversation, but a part of the chat around it
    thread_start: Callable[[], Awaitable[Sequence[Quote]]] | None = None  # fetches what its thread is about
    respond: Callable[[str], Awaitable[None]] | None = None  # answers a command, to its sender alone


@dataclass(frozen=True)
class Pressed:
    account: str
    data: str


class Verdict(NamedTuple):
    text: str
    is_final: bool  # so the buttons go, and this takes their place


class Inbox(Protocol):
    """Once one of these has returned, its update is stored and the service can be told so."""

    cursor: Mapping[str, Any]

    async def connected(self, bot: str) -> None: ...

    async def advance(self, cursor: Mapping[str, Any]) -> None: ...

    async def said(self, message: Said) -> None: ...

    async def pressed(self, press: Pressed) -> Verdict | None: ...

    async def moved(self, old: str, new: str) -> None: ...


class Messenger(ABC):
    """Its methods raise only Unavailable and Rejected. No message that it sends may get a link's preview."""

    title: ClassVar[str]
    secret_names: ClassVar[tuple[str, ...]]
    length: ClassVar[int]  # of a message, in UTF-16 units
    pause: ClassVar[float]  # seconds between messages to one private chat
    group_pause: ClassVar[float]

    def __init__(self, secrets: Mapping[str, str], base_url: str) -> None:
        self.secrets, self.base_url = secrets, base_url

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Pass updates on, in order, until this is cancelled or the connection fails."""

    @abstractmethod
    async def send(
        self, place: Place, spans: Sequence[Span], buttons: Sequence[Button] = (), silent: bool = False
    ) -> str:
        """Return the message's id."""

    @abstractmethod
    async def send_file(self, place: Place, name: str, content: bytes) -> None: ...

    @abstractmethod
    async def edit(self, place: Place, id: str, text: str) -> None: ...

    @abstractmethod
    async def delete(self, place: Place, id: str) -> None: ...

    @abstractmethod
    async def aclose(self) -> None: ...

    def masked(self, problem: object) -> str:
        text = str(problem) or type(problem).__name__
        for secret in self.secrets.values():
            text = text.replace(secret, "***")
        return text[:500]

    async def download(self, url: str, headers: Mapping[str, str]) -> bytes:
        body = bytearray()
        try:
            async with (
                network.client() as session,
                session.get(url, headers=headers) as answer,
            ):
                if answer.status != 200:
                    is_passing = answer.status == 429 or answer.status >= 500
                    raise (Unavailable if is_passing else Rejected)(
                        f"{self.title} answered HTTP {answer.status}."
                    )
                async for chunk in answer.content.iter_chunked(65_536):
                    body += chunk
                    if len(body) > MAX_DOWNLOAD_BYTES:
                        raise Rejected(TOO_LARGE)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"A download from {self.title} broke off ({type(error).__name__}).") from None
        return bytes(body)
