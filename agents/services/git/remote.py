"""Requests to a repository's server. They follow no redirect, and their errors never hold the token."""

import base64
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from agents.catalog import NoEffect, TryLater
from agents.services.connecting import Unanswered, session_to
from jobs import network
from jobs.conf import conf
from jobs.models import Service
from jobs.text.masks import Masker

QUOTED_LENGTH = 1_000
KNOWN_HOSTS = {"github.com": "github", "gitlab.com": "gitlab", "gitea.com": "gitea", "codeberg.org": "gitea"}
CAUSES = {
    401: " The token is missing, wrong or has expired.",
    403: " The token does not allow this.",
    404: " There is no such repository, or the token cannot see it.",
}


class InDoubt(TryLater):
    """The server may have carried the request out. It can be made again only if that does no harm."""


class TooLarge(NoEffect):
    def __init__(self) -> None:
        most = f"{conf.workspace_bytes / 10**6:g} MB"
        super().__init__(f"The repository is larger than a workspace: {most}, by NIGHTCREW_WORKSPACE_MB.")


def forge_name(service: Service) -> str:
    name = service.options.forge
    return KNOWN_HOSTS.get(URL(service.base_url).host or "", "none") if name == "auto" else str(name)


def token_of(service: Service) -> str:
    return service.secrets.get("token", "").strip()


def _encoded_login(service: Service) -> str:
    return base64.b64encode(f"{service.options.username}:{token_of(service)}".encode()).decode()


def without_token(service: Service, text: str) -> str:
    return Masker([token_of(service), _encoded_login(service)]).mask(text)


@asynccontextmanager
async def request(
    service: Service, method: str, url: URL, **options: Any
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Yield a successful answer. Any failure, also in reading its body, is some sort of NoEffect."""
    in_doubt = TryLater if method == "GET" else InDoubt
    try:
        async with (
            session_to(service, url) as session,
            session.request(method, url, allow_redirects=False, **options) as answer,
        ):
            if answer.status >= 300:
                raise await _refusal(service, answer, in_doubt)
            yield answer
    except Unanswered as error:
        raise (in_doubt(str(error)) if error.was_sent else error.as_harmless()) from None
    except aiohttp.ClientError:
        raise in_doubt(f"The connection to {url.host} broke.") from None


@asynccontextmanager
async def git_request(
    service: Service, method: str, path: str, headers: dict[str, str], body: bytes = b""
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Make a request of git's own protocol."""
    base = service.base_url.rstrip("/")
    login = {"Authorization": f"Basic {_encoded_login(service)}"} if token_of(service) else {}
    if forge_name(service) == "gitlab":  # which redirects an address that lacks this ending
        base = f"{base.removesuffix('.git')}.git"
    options = {"headers": headers | login, "data": io.BytesIO(body) if body else None}
    async with request(service, method, URL(base + path), **options) as answer:
        if not answer.content_type.startswith("application/x-git-"):
            raise (InDoubt if body else NoEffect)(f"{base} did not answer as a git repository does.")
        yield answer


async def _refusal(service: Service, answer: aiohttp.ClientResponse, in_doubt: type[TryLater]) -> NoEffect:
    status, problem = answer.status, f"{answer.url.host} answered HTTP {answer.status}."
    if status < 400:
        where = without_token(service, answer.headers.get("Location", "").partition("/info/refs")[0])
        return NoEffect(f"{problem} Its redirect was not followed. Correct the address.\n{where[:500]}")
    body = b"" if answer.content_type == "text/html" else await network.read_capped(answer)
    said = without_token(service, body.decode(errors="replace"))[:QUOTED_LENGTH]
    if network.asks_to_wait(status, answer.headers):
        return TryLater(f"{problem}\n{said}".strip(), network.retry_after(answer.headers))
    error = NoEffect if network.is_turned_away(status) else in_doubt
    return error(f"{problem}{CAUSES.get(status, '')}\n{said}".strip())
