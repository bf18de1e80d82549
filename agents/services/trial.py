"""Testing a service or an MCP server, for its button, its route and `doctor`."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from agents.catalog import ToolError
from jobs import extras
from jobs.models import McpServer, Service
from jobs.models.service import SERVICE_KINDS
from jobs.outcomes import Failed
from jobs.processes.environment import Environment, inherited
from jobs.schemas import reason_of
from jobs.services.mcp.client import Link
from jobs.services.mcp.grants import mcp_grant_for
from jobs.services.mcp.listings import keep_listing, list_tools
from jobs.text.storable import storable
from jobs.worker.database import query

logger = logging.getLogger(__name__)

MOST_SECONDS = 30
MOST_CHARACTERS = 1000


class Trial(NamedTuple):
    ok: bool
    detail: str  # what was found, or the cause of the failure


async def try_service(service: Service, user: User) -> Trial:
    if service.kind not in SERVICE_KINDS:
        return Trial(False, f"No plugin in NIGHTCREW_PLUGINS has the kind {service.kind}.")
    if service.driver.extra and (problem := extras.missing(service.driver.extra)):
        return Trial(False, problem)
    ok, detail = await _try(service, service.driver.test(service, user), min(service.timeout, MOST_SECONDS))
    return _trial(ok, detail.replace(service.base_url, service.shown_url))


async def try_server(server: McpServer, user: User) -> Trial:
    return _trial(*await _try(server, _ask_for_tools(server, user), MOST_SECONDS))


async def _ask_for_tools(server: McpServer, user: User) -> str:
    link = Link(server, Environment(inherited(), []), await query(mcp_grant_for, server, user.pk))
    async with link.connected(MOST_SECONDS) as client:
        tools = await list_tools(client)
    await query(keep_listing, link, tools)
    return f"It has {len(tools)} tool{'s' * (len(tools) != 1)}."


async def _try(service: Service | McpServer, test: Awaitable[str], seconds: int) -> tuple[bool, str]:
    try:
        async with asyncio.timeout(seconds):
            ok, detail = True, await test
    except TimeoutError:
        ok, detail = False, f"{service} did not answer within {seconds} s. Check its host and its port."
    except (ToolError, Failed, ValidationError) as error:
        ok, detail = False, reason_of(error)
    except Exception as error:  # its message may quote a secret
        logger.exception("Could not test the %s %s", service._meta.verbose_name, service)
        ok, detail = False, f"The test broke with {type(error).__name__}. The server's log has the details."
    return ok, detail


def _trial(ok: bool, detail: str) -> Trial:
    return Trial(ok, storable(" ".join(detail.split()))[:MOST_CHARACTERS])
