"""A worker's open MCP sessions. Each belongs to one user, so that users share no state on a server."""

import asyncio
import contextvars
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from jobs.models import McpGrant, McpServer
from jobs.outcomes import Failed
from jobs.processes.environment import Environment, inherited
from jobs.services.mcp.calls import is_refusal
from jobs.services.mcp.client import Link
from jobs.services.mcp.grants import mcp_grant_for
from jobs.services.mcp.listings import keep_listing, list_tools
from jobs.worker.database import query

T = TypeVar("T")

IDLE_SECONDS, LIFETIME, LIST_SECONDS = 300, 86_400, 60
MAX_SESSIONS = 50

_open: dict[tuple[int, str], "Session"] = {}


class Session:
    """Lives in a task of its own, since the SDK's client must be closed by the task that opened it."""

    def __init__(self, server: McpServer, mcp_grant: McpGrant | None) -> None:
        self.link = Link(server, Environment(inherited(), []), mcp_grant)
        self.client: asyncio.Future[Any] = asyncio.Future()
        self.users, self.retired, self.changed = 0, False, asyncio.Event()
        self.opened_at = time.monotonic()
        self._tools: tuple[float, list[Any]] = (-LIST_SECONDS, [])
        self.task = asyncio.create_task(self._live(), context=contextvars.Context())

    async def tools(self) -> list[Any]:
        if time.monotonic() - self._tools[0] >= LIST_SECONDS:
            self._tools = time.monotonic(), await self.use(list_tools)
            await query(keep_listing, self.link, self._tools[1])
        return self._tools[1]

    async def use(self, request: Callable[[Any], Awaitable[T]]) -> T:
        """Make a request. After a failure or cancellation, the session closes when its other requests end."""
        self.users += 1
        try:
            await asyncio.wait([self.client, self.task], return_when=asyncio.FIRST_COMPLETED)
            if self.task.done():
                raise self.task.result()
            return await request(self.client.result())
        except BaseException as error:
            self.retired |= not is_refusal(error)
            raise self.link.failure(error) if isinstance(error, Exception) else error from None
        finally:
            self.users -= 1
            self.changed.set()
            if self.retired and not (self.users or self.client.done()):
                self.task.cancel()

    def retire(self) -> None:
        self.retired = True
        self.changed.set()

    async def _live(self) -> Failed:
        try:
            async with self.link.connected(LIFETIME) as client:
                self.client.set_result(client)
                await self._until_unwanted()
        except Failed as failure:
            return failure
        finally:
            self.retired = True
        return Failed("mcp", f"{self.link.server}: The session has ended.")

    async def _until_unwanted(self) -> None:
        while self.users or not self.retired:
            self.changed.clear()
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    await self.changed.wait()
            except TimeoutError:
                self.retired |= not self.users
            self.retired |= time.monotonic() - self.opened_at > LIFETIME / 2


async def session_for(server: McpServer, principal_id: int) -> Session:
    """Return the user's session. An idle one is tested first, in case its server has died."""
    mcp_grant = await query(mcp_grant_for, server, principal_id) if server.oauth else None
    key = principal_id, _setup_of(server, mcp_grant)
    if (old := _open.get(key)) and old.client.done() and not (old.retired or old.users):
        try:
            await old.use(lambda client: client.list_tools(cache_mode="bypass"))
        except Failed:
            old.retire()
    for name in [name for name, each in _open.items() if each.retired]:
        del _open[name]
    _open[key] = _open.pop(key) if key in _open else Session(server, mcp_grant)
    if len(_open) > MAX_SESSIONS:
        next(iter(_open.values())).retire()
    return _open[key]


def _setup_of(server: McpServer, mcp_grant: McpGrant | None) -> str:
    """A session, and the tools that it has listed, are not used again once any of this has changed."""
    account = mcp_grant and [str(mcp_grant.connected_at), mcp_grant.problem, server.sealed_client_secret]
    return json.dumps([server.pk, server.name, server.url, server.argv, server.sealed_secrets_json, account])
