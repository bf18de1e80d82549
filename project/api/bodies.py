"""Limits on bodies, kept outside Django, which spools a whole body to disk before anything can look at it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error, connection
from django.http import parse_cookie

from jobs import workspace
from jobs.tasks import inbound
from project.api.problems import OUTAGE, REFUSAL, too_large
from project.models import Token

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Refusal = tuple[int, str]

FILE_PATH = re.compile(r"/api/v1/[^/]+/[^/]+/files/.", re.DOTALL)
FORM_BYTES = 100_000  # what a form puts round its file


class LimitedBodies:
    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: object) -> None:
        await self.application(scope, Body(scope, receive).receive, send)


class Body:
    """Cuts a body off at its limit, and leaves the answer to `ProblemMiddleware`, so that CORS applies."""

    def __init__(self, scope: dict[str, Any], source: Receive) -> None:
        self.scope, self.source = scope, source
        self.headers = {name.decode("latin1"): value.decode("latin1") for name, value in scope["headers"]}
        self.size, self.is_vouched_for = 0, False

    async def receive(self) -> Message:
        if REFUSAL in self.scope:
            await asyncio.Future()  # Django now listens for a disconnect, until it has answered
        if await self._fits(int(self.headers.get("content-length", 0))):
            message = await self.source()
            self.size += len(message.get("body", b""))
            if await self._fits(self.size):
                self._state_length(message)
                return message
        return {"type": "http.request"}

    def _state_length(self, message: Message) -> None:
        """Or a chunked body would be taken for an empty one."""
        if self.size and not message.get("more_body") and "content-length" not in self.headers:
            self.headers["content-length"] = length = str(self.size)
            self.scope["headers"] = [*self.scope["headers"], (b"content-length", length.encode())]

    async def _fits(self, size: int) -> bool:
        limit, complaint = _limit(self.scope["method"], self.scope["path"])
        if size > limit:
            self.scope[REFUSAL] = 413, complaint
        elif size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not self.is_vouched_for:
            self.is_vouched_for = True
            if refusal := await sync_to_async(_refusal_of_strangers)(self.headers):
                self.scope[REFUSAL] = refusal
        return REFUSAL not in self.scope


def _limit(method: str, path: str) -> tuple[int, str]:
    upload, plain = workspace.MAX_FILE_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if method == "PUT" and FILE_PATH.match(path):
        return upload, too_large("An upload", upload)
    if path.startswith("/admin/"):
        return upload + FORM_BYTES, too_large("An upload", upload)
    if path.startswith("/api/v1/hooks/"):
        return inbound.MAX_BYTES, too_large("A webhook's body", inbound.MAX_BYTES)
    return plain, too_large("A request's body", plain)


def _refusal_of_strangers(headers: Mapping[str, str]) -> Refusal | None:
    """Only someone with a token or a login gets to fill the disk with an upload."""
    secret = headers.get("authorization", "").partition(" ")[2].strip()
    session = SessionStore(parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME))
    try:
        is_known = Token.find(secret) or SESSION_KEY in session
    except Error:
        return 503, OUTAGE
    finally:
        connection.close()  # the upload may take minutes
    return None if is_known else (401, "An upload needs a valid token, or a login.")
