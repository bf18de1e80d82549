"""A server's list of tools. The latest is stored, so that pages and forms need not ask the server."""

from typing import Any

from django.utils.text import Truncator

from jobs.models import McpGrant, McpServer
from jobs.rights import Effect
from jobs.services.mcp.client import Link
from jobs.text.storable import storable

MAX_TOOLS = 5_000
SUMMARY_LENGTH = 120


async def list_tools(client: Any) -> list[Any]:
    tools: dict[str, Any] = {}
    cursors = [None]
    while len(tools) < MAX_TOOLS and len(cursors) <= MAX_TOOLS:
        page = await client.list_tools(cursor=cursors[-1], cache_mode="bypass")
        tools |= {tool.name: tool for tool in page.tools}
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(tools.values())


def claimed_effect(hints: Any) -> Effect:
    if hints and hints.read_only_hint:
        return "read"
    return "mutate" if hints and hints.destructive_hint is False else "destructive"


def keep_listing(link: Link, tools: list[Any]) -> None:
    listing = [
        {
            "name": storable(tool.name),
            "description": _summary(link.masker.mask(tool.description or tool.title or "")),
            "effect": claimed_effect(tool.annotations),
        }
        for tool in sorted(tools, key=lambda each: each.name)
    ]
    server = link.server
    if link.mcp_grant:
        holder: Any = McpGrant.objects.filter(pk=link.mcp_grant.pk)
    else:  # unless it has been moved meanwhile
        holder = McpServer.objects.filter(pk=server.pk, url=server.url, argv=server.argv)
    if list(holder.values_list("listed_tools", flat=True)) != [listing]:
        holder.update(listed_tools=listing)


def _summary(description: str) -> str:
    return Truncator(storable(" ".join(description[: 10 * SUMMARY_LENGTH].split()))).chars(SUMMARY_LENGTH)
