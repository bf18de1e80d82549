"""Calling a registered service. No redirect takes a call or its key off the base URL."""

import asyncio
import contextlib
import io
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import aiohttp
from django.contrib.auth.models import User
from multidict import CIMultiDict
from yarl import URL

from agents.services import oauth
from agents.services.connecting import Unanswered as Unanswered
from agents.services.connecting import session_to
from agents.services.http.answers import ServiceResponse, location_of, read_answer
from agents.services.http.bodies import Body
from agents.services.http.effects import effect_of
from agents.services.http.masks import spellings_of
from agents.services.http.paths import path_within, url_for
from jobs.models import Service
from jobs.network import MAX_BYTES, MAX_REDIRECTS, REDIRECTS


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Body = field(default_factory=Body)
    key: str = ""  # its Idempotency-Key, which only a change has
    longest_text: int = MAX_BYTES  # the bytes that are read of an answer that is not a file
    conditions: dict[str, str] = field(default_factory=dict)  # headers such as If-None-Match


async def call(
    service: Service,
    user: User,
    request: Request,
    before_sending: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
) -> ServiceResponse:
    """Send the request, and return its answer with the secrets masked, whatever its status.

    It is sent again only with a new token, after a 401, which says that it was not carried out.
    """
    tokens = [await oauth.access_token(service, user)] if service.oauth else []
    async with session_to(service, URL(service.base_url), before_sending) as session:
        session.headers["Accept"] = "application/json, */*;q=0.5"
        answer = await _follow(session, service, request, tokens)
        if tokens and answer.status == 401:
            tokens.append(await oauth.access_token(service, user, rejected=tokens[0]))
            answer = await _follow(session, service, request, tokens)
        return answer


async def _follow(
    session: aiohttp.ClientSession, service: Service, request: Request, tokens: list[str]
) -> ServiceResponse:
    """Only a GET that reads follows redirects, and only to what it could have asked for itself."""
    secrets = [(name, value.strip()) for name, value in service.secrets.items()]
    secrets += [("Authorization", f"Bearer {token}") for token in tokens]
    headers, url = CIMultiDict(request.conditions), url_for(service, request.path)
    for name, value in [*secrets, *request.body.headers.items(), ("Idempotency-Key", request.key)]:
        headers.update({name: value} if value else {})
    for _ in range(MAX_REDIRECTS + 1):
        content = io.BytesIO(request.body.content) if request.body.headers else None
        async with session.request(
            request.method, url, data=content, headers=headers, allow_redirects=False
        ) as answer:
            if request.method != "GET" or request.key or not (onward := _redirect_within(service, answer)):
                found = await read_answer(answer, spellings_of(secrets), request.longest_text)
                if found.broke_off and not request.key:
                    raise Unanswered("The answer broke off.", was_sent=True)
                return found
        url = onward
    raise Unanswered(f"{service} redirects more than {MAX_REDIRECTS} times.", was_sent=True)


def _redirect_within(service: Service, answer: aiohttp.ClientResponse) -> URL | None:
    with contextlib.suppress(ValueError):
        if answer.status in REDIRECTS and (path := path_within(service, location_of(answer))) is not None:
            return url_for(service, path) if effect_of(service, "GET", path) == "read" else None
    return None
