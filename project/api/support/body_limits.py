"""The stand-alone server's limits on bodies. They wrap Django, which spools a body before a view can look."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error, connection
from django.http import HttpRequest, HttpResponseBase, parse_cookie

from jobs.files import workspace
from jobs.models import Webhook
from jobs.tasks import webhooks
from project.api.support.problems import OUTAGE, problem, too_large
from project.models import Token

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Refusal = tuple[int, str]

REFUSAL = "nightcrew.refusal"  # in the ASGI scope: the status and detail for a body that was left unread
HUNG_UP = "nightcrew.hung_up"  # in the scope too, once the client has gone
ARCHIVE_PATH = re.compile(r"/api/v1/(?:skill-files|collections/[^/]+/zip)/")
FILE_PATH = re.compile(r"/api/v1/[^/]+/[^/]+/files/.", re.DOTALL)
HOOK_PATH = re.compile(r"/api/v1/hooks/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/")
MAX_COMPLETION_BYTES = 100_000_000  # an OpenAI client sends all of a chat's photos with each message
WITH_IMAGES = "With all of its chat's images, a request"
FORM_BYTES = 100_000  # what a form puts round its file
# A signature proves nothing until the whole body is there. So a webhook reads only a few large ones at once.
LARGE_AT_ONCE, LARGE_SECONDS = 4, 60

_places: WeakValueDictionary[UUID, asyncio.Semaphore] = WeakValueDictionary()


class LimitedBodies:
    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: object) -> None:
        async with AsyncExitStack() as held:
            await self.application(scope, Body(scope, receive, held).receive, send)


def refusing(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware that answers with the refusal which `Body` has left in the scope, if there is one."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        refusal = getattr(request, "scope", {}).get(REFUSAL)
        if refusal and request.path.startswith("/v1/"):  # where an OpenAI client looks for the cause
            return problem(*refusal, error={"message": refusal[1], "type": "invalid_request_error"})
        return problem(*refusal) if refusal else get_response(request)

    return respond


def has_hung_up(request: HttpRequest) -> bool:
    """Django tells a view only by cancelling what it awaits, which misses one that is busy in its thread."""
    return bool(getattr(request, "scope", {}).get(HUNG_UP))


class Body:
    """Cuts a body off at its limit, and leaves the answer to `refusing`, so that CORS applies."""

    def __init__(self, scope: dict[str, Any], source: Receive, held: AsyncExitStack) -> None:
        self.scope, self.source, self.held = scope, source, held
        self.hook = UUID(found[1]) if (found := HOOK_PATH.fullmatch(scope["path"])) else None
        self.deadline: float | None = None
        self.headers = {name.decode("latin1"): value.decode("latin1") for name, value in scope["headers"]}
        self.size, self.is_vouched_for = 0, False

    async def receive(self) -> Message:
        if REFUSAL in self.scope:
            await asyncio.Future()  # Django now listens for a disconnect, until it has answered
        if await self._fits(int(self.headers.get("content-length", 0))) and (message := await self._read()):
            self.scope[HUNG_UP] = message["type"] == "http.disconnect"
            self.size += len(message.get("body", b""))
            if await self._fits(self.size):
                self._add_content_length(message)
                self.deadline = self.deadline if message.get("more_body") else None
                return message
        if self.hook:
            await sync_to_async(_note_refusal)(self.hook, self.scope[REFUSAL][1])
        return {"type": "http.request"}

    async def _read(self) -> Message | None:
        try:
            async with asyncio.timeout_at(self.deadline):
                return await self.source()
        except TimeoutError:
            self.scope[REFUSAL] = 408, f"A webhook's body must arrive within {LARGE_SECONDS} s."
            return None

    def _add_content_length(self, message: Message) -> None:
        """Add Content-Length to a chunked request, whose body would otherwise be read as empty."""
        if self.size and not message.get("more_body") and "content-length" not in self.headers:
            self.headers["content-length"] = length = str(self.size)
            self.scope["headers"] = [*self.scope["headers"], (b"content-length", length.encode())]

    async def _fits(self, size: int) -> bool:
        limit, complaint = _limit(self.scope["method"], self.scope["path"])
        if size > limit:
            self.scope[REFUSAL] = 413, complaint
        elif size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not self.is_vouched_for:
            self.is_vouched_for = True
            if refusal := await sync_to_async(_refuse_anonymous)(self.headers, self.hook):
                self.scope[REFUSAL] = refusal
            elif self.hook:
                await self._take_place(self.hook)
        return REFUSAL not in self.scope

    async def _take_place(self, hook: UUID) -> None:
        await self.held.enter_async_context(_places.setdefault(hook, asyncio.Semaphore(LARGE_AT_ONCE)))
        self.deadline = asyncio.get_running_loop().time() + LARGE_SECONDS


def _limit(method: str, path: str) -> tuple[int, str]:
    upload, plain = workspace.MAX_FILE_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if (method == "PUT" and FILE_PATH.match(path)) or ARCHIVE_PATH.fullmatch(path):
        return upload, too_large("An upload", upload)
    if path.startswith("/admin/"):
        return upload + FORM_BYTES, too_large("An upload", upload)
    if path.startswith("/api/v1/hooks/"):
        return webhooks.MAX_BYTES, too_large("A webhook's body", webhooks.MAX_BYTES)
    if path == "/v1/chat/completions":
        return MAX_COMPLETION_BYTES, too_large(WITH_IMAGES, MAX_COMPLETION_BYTES)
    return plain, too_large("A request's body", plain)


def _refuse_anonymous(headers: Mapping[str, str], hook: UUID | None) -> Refusal | None:
    """Refuse a large body unless it comes with a token, a login or a webhook's address."""
    secret = headers.get("authorization", "").partition(" ")[2].strip()
    session = SessionStore(parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME))
    try:
        if hook:
            return None if Webhook.objects.filter(address=hook).exists() else (404, "No such webhook.")
        is_known = Token.find(secret) or SESSION_KEY in session
    except Error:
        return 503, OUTAGE
    finally:
        connection.close()  # the upload may take minutes
    return None if is_known else (401, "An upload needs a valid token, or a login.")


def _note_refusal(hook: UUID, reason: str) -> None:
    with suppress(Error):  # the sender still gets its answer
        webhooks.note_refusal(hook, reason)
    connection.close()
