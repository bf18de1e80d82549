"""Requests to a calendar's server. No error quotes the server, nor more of an address than its host."""

import asyncio
import base64
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import aiohttp
from django.contrib.auth.models import User
from yarl import URL

from agents.catalog import NoEffect, OutcomeUnknown, TryLater
from agents.services import oauth
from agents.services.connecting import Unanswered, session_to
from agents.services.http.masks import spellings_of
from agents.tools.services import MAY_HAVE_ACTED
from jobs.models import Service
from jobs.models.service import HIDDEN
from jobs.network import MAX_REDIRECTS, REDIRECTS, asks_to_wait, is_loopback, is_turned_away, retry_after

MAX_BYTES = 30_000_000
SHORTEST_TOKEN = 16  # characters. A shorter part of an address is taken to be a word, such as "calendar"
ICLOUD = re.compile(r"https://(p\d+-)?caldav\.icloud\.com")  # it keeps each account on a numbered host
CAUSES = {
    401: "It does not accept the login, or needs one.",
    403: "It does not allow this login to do that.",
    404: "There is no calendar at this address. A secret one may have been reset.",
    410: "The calendar is no longer at this address.",
    507: "The account is full.",
}


def url_of(service: Service) -> URL:
    """Return the base URL as it is requested: without its user, and by HTTPS if it says webcal."""
    if service.base_url.endswith(HIDDEN):
        raise NoEffect(f"The address of {service} was stored under another secret key. Enter it again.")
    url = URL(re.sub(r"(?i)^webcals?:", "https:", service.base_url), encoded=service.base_url.isascii())
    is_plain = service.base_url.lower().startswith("webcal:") and is_loopback(url.host or "")
    return (url.with_scheme("http") if is_plain else url).with_user(None).with_fragment(None)


def username_of(service: Service) -> str:
    return URL(service.base_url).user or service.settings.get("username") or ""


def has_login(service: Service) -> bool:
    return bool(username_of(service) or service.oauth)


@dataclass(frozen=True)
class Answer:
    url: URL  # after any redirects
    status: int
    headers: Mapping[str, str]
    content: bytes


class Client:
    def __init__(self, service: Service, user: User) -> None:
        self.service, self.user, self.url = service, user, url_of(service)
        self.tokens: list[str] = []

    @property
    def secrets(self) -> re.Pattern[str]:
        """Match what an event must not show, should it quote the calendar's address or login."""
        parts = (
            re.split(r"[/?&=]", self.url.raw_path_qs)
            if self.service.shown_url != self.service.base_url
            else []
        )
        found = [each for each in parts if len(each) >= SHORTEST_TOKEN and not re.search("@|%40", each)]
        found += [self.url.raw_path_qs] * bool(parts)
        values = [*found, *self.tokens, self.service.secrets.get("password", "")]
        return spellings_of(("value", each.removesuffix(".ics")) for each in values)

    def is_own(self, url: URL) -> bool:
        """Whether the login may be sent there."""
        origins = [str(each.origin()) for each in (url, self.url)]
        return origins[0] == origins[1] or all(map(ICLOUD.fullmatch, origins))

    def link(self, base: URL, href: str) -> URL:
        try:
            url = base.join(URL(href, encoded=href.isascii() and " " not in href)).with_user(None)
            if url.host and url.port and url.scheme in ("https", base.scheme):
                return url
        except ValueError:
            pass
        raise NoEffect(f"{self.service} points to an address that is broken, or not secure.")

    async def read(
        self, method: str, url: URL, query: str = "", depth: int = 0, longest: int = MAX_BYTES
    ) -> Answer:
        """Follow redirects, and return the answer whatever its status."""
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"} if query else {}
        for _ in range(MAX_REDIRECTS + 1):
            try:
                answer = await self._logged_in(method, url, query, headers, longest, lambda: asyncio.sleep(0))
            except Unanswered as error:
                raise error.as_harmless() from None
            if answer.status not in REDIRECTS or "Location" not in answer.headers:
                return answer
            url = self.link(url, answer.headers["Location"])
        raise NoEffect(f"{self.service} redirects more than {MAX_REDIRECTS} times.")

    async def put(
        self, url: URL, text: str, condition: dict[str, str], before_sending: Callable[[], Awaitable[None]]
    ) -> bool:
        """Store an event, and return whether the condition held. The request is never repeated."""
        if not self.is_own(url):
            raise NoEffect(f"{self.service} keeps the event on another host, to which nothing is sent.")
        headers = {"Content-Type": "text/calendar; charset=utf-8", **condition}
        try:
            answer = await self._logged_in("PUT", url, text, headers, 0, before_sending)
        except Unanswered as error:
            raise (
                OutcomeUnknown(f"{error} {MAY_HAVE_ACTED}") if error.was_sent else error.as_harmless()
            ) from None
        if answer.status in (200, 201, 204, 412):
            return answer.status != 412
        if is_turned_away(answer.status) or answer.status == 507:
            raise self.refusal(answer)
        raise OutcomeUnknown(f"{self.service} answered HTTP {answer.status}. {MAY_HAVE_ACTED}")

    def refusal(self, answer: Answer) -> NoEffect:
        problem = f"{self.service} answered HTTP {answer.status}. {CAUSES.get(answer.status, '')}".strip()
        if not self.is_own(answer.url) and answer.status in (401, 403):
            return NoEffect(
                f"{self.service} leads to another host, which is not sent the login. Register that one."
            )
        if asks_to_wait(answer.status, answer.headers) or answer.status in (500, 502, 504):
            return TryLater(problem, retry_after(answer.headers))
        return NoEffect(problem)

    async def _logged_in(
        self,
        method: str,
        url: URL,
        body: str,
        headers: dict[str, str],
        longest: int,
        before_sending: Callable[[], Awaitable[None]],
    ) -> Answer:
        """A 401 says that nothing was done, so the request can be sent again with a new token."""

        async def send() -> Answer:
            sent = headers | (self._login() if self.is_own(url) else {})
            async with (
                session_to(self.service, url, before_sending, is_registered=self.is_own(url)) as session,
                session.request(
                    method, url, data=body.encode() or None, headers=sent, allow_redirects=False
                ) as answer,
            ):
                content = await self._content(answer, longest) if longest and answer.status < 300 else b""
                return Answer(url, answer.status, answer.headers, content)

        if self.service.oauth and not self.tokens:
            self.tokens.append(await oauth.access_token(self.service, self.user))
        answer = await send()
        if answer.status == 401 and self.tokens and self.is_own(url):
            self.tokens.append(await oauth.access_token(self.service, self.user, rejected=self.tokens[-1]))
            return await send()
        return answer

    def _login(self) -> dict[str, str]:
        if self.tokens:
            return {"Authorization": f"Bearer {self.tokens[-1]}"}
        login = f"{username_of(self.service)}:{self.service.secrets.get('password', '')}"
        return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if login != ":" else {}

    async def _content(self, answer: aiohttp.ClientResponse, longest: int) -> bytes:
        content = bytearray()
        try:
            while max(len(content), answer.content_length or 0) <= longest:
                if not (chunk := await answer.content.read(2**18)):
                    return bytes(content)
                content += chunk
        except (aiohttp.ClientError, OSError):
            raise Unanswered("The answer broke off.", was_sent=True) from None
        raise NoEffect(
            f"{self.service} answered with more than {longest // 10**6} MB, which is too much to read."
        )
