"""The tools that an agent names, but that its runs would not be given as things stand."""

from django.contrib.auth.models import User

from agents.catalog import TOOLS, service_reference
from agents.models import Agent
from agents.models.agent import unknown_tool, unlisted_tool
from agents.models.search import search_provider
from agents.tools.choice import EXTRAS, not_set_up
from jobs import extras
from jobs.models import McpServer, Service

SET_UP = {"web_search": "No search provider is set up.", "run_command": "The sandbox needs bubblewrap."}


def unavailable_tools(agent: Agent, viewer: User) -> dict[str, str]:
    """Each with its reason. A shared agent's are those that the viewer would lack."""
    user, lacking = agent.owner or viewer, not_set_up(can_search=search_provider() is not None)
    reasons = {
        name: unknown_tool(name, user)
        or _not_permitted(name, user)
        or unlisted_tool(name, user)
        or (SET_UP.get(name) or extras.missing(EXTRAS[name]) if name in lacking else "")
        for name in agent.references
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _not_permitted(reference: str, user: User) -> str:
    server, slash, _ = reference.partition("/")
    if slash and not McpServer.objects.usable_by(user).filter(name=server).exists():
        return f"{user} may not use the MCP server {server}."
    found = service_reference(reference)
    if found and not Service.objects.named_for(user).usable_by(user).filter(name=found.service).exists():
        return f"{user} may not use the service {found.service}."
    needed = TOOLS[reference].permissions if reference in TOOLS else ()
    return next((f"{user} lacks the permission {each}." for each in needed if not user.has_perm(each)), "")
