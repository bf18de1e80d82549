"""An agent's system prompt: its own instructions, and then its situation in a few lines."""

import json
import shutil
from collections.abc import Collection, Sequence
from functools import cache, lru_cache

from agents.models import Agent
from agents.prompts import render
from agents.runtime.turn import Turn
from agents.tools.choice import COMES_AFTER, HINTS
from agents.tools.grants import for_the_model
from agents.tools.rights import wants_network
from agents.tools.services import ServiceTool
from agents.tools.toolbox import FINDER, SENT_WHOLE, Toolbox
from jobs.conf import conf
from jobs.processes.sandbox import VARIABLES
from jobs.worker.database import query

PROGRAMS = "python3 pip uv node npm go cargo ruby gcc make git curl jq sqlite3 pandoc ffmpeg"
HOSTS_NAMED = 20

_rendered = lru_cache(maxsize=64)(render)  # most runs' are the same as another's


async def instructions_for(turn: Turn, own: str | None, may_ask: bool, unreachable: Collection[str]) -> str:
    """`own` replaces the agent's. Nothing here changes from step to step, so that providers can cache it."""
    toolbox, conversation, schema = turn.toolbox, turn.conversation, turn.setup.output_schema
    agent, names = toolbox.agents[0], _names_in(toolbox)
    has_commands = "run_command" in toolbox.tools and "run_command" not in toolbox.not_set_up
    has_unnamed = len(names) < len(toolbox.unsent)
    names = [name for name in names if COMES_AFTER.get(name) not in toolbox.tools]
    searched = agent.collections if "search_files" in toolbox.tools else []
    return _rendered(
        "agent",
        instructions=agent.instructions if own is None else own,
        attended=turn.run.attended,
        venue=conversation.venue,
        in_group=conversation.in_group,
        may_ask=may_ask,
        may_propose="await_proposals" in toolbox.tools,
        unsent=", ".join(f"{name} ({HINTS[name]})" if name in HINTS else name for name in names),
        has_unnamed=has_unnamed,
        servers=", ".join(sorted(agent.servers - set(unreachable))) if has_unnamed else "",
        has_knowledge=turn.has_knowledge and FINDER in toolbox.tools,
        collections=", ".join(f"/collections/{name}/" for name in searched),
        not_set_up=", ".join(toolbox.not_set_up),
        unreachable=", ".join(sorted(unreachable)),
        programs=has_commands and _programs(),
        network=has_commands and await _network(turn),
        registries=all(each.sandbox_registries for each in toolbox.agents),
        hosts=_hosts_of(toolbox.agents),
        grants=tuple(for_the_model(toolbox)),
        is_sent=len(toolbox.agents) > 1,
        schema=schema is not None and json.dumps(schema),
    )


def _names_in(toolbox: Toolbox) -> list[str]:
    """Servers and plugins may have hundreds of tools, and then those are left to a search."""
    has_room = not toolbox.is_large and len(toolbox.unsent) <= SENT_WHOLE
    return [
        tool.name for tool in toolbox.unsent if has_room or tool.built_in or isinstance(tool, ServiceTool)
    ]


@cache
def _programs() -> str:
    return ", ".join(each for each in ["sh", *PROGRAMS.split()] if shutil.which(each, path=VARIABLES["PATH"]))


async def _network(turn: Turn) -> str:
    agents = turn.toolbox.agents
    if conf.sandbox == "none":
        return "host"
    if turn.run.dry_run or not (wants_network(agents) and await query(lambda: turn.store.rights.has_network)):
        return "none"
    return "web" if all(each.sandbox_network for each in agents) else "registries"


def _hosts_of(agents: Sequence[Agent]) -> str:
    """Those that all of them allow."""
    named = dict.fromkeys(host for each in agents for host in each.hosts)
    hosts = [host for host in named if all({host, "*"} & set(each.hosts) for each in agents)]
    if "*" in hosts:
        return "any host"
    return ", ".join(hosts[:HOSTS_NAMED]) + (" and more" if hosts[HOSTS_NAMED:] else "")
