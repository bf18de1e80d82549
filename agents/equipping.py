"""Putting an agent's run together: its conversation, instructions, tools and model."""

import json
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from agents.choosing import Choice, choice_for
from agents.limits import Limits
from agents.models import Agent, Conversation
from agents.opening import open_conversation
from agents.prompts import render
from agents.setup import Setup
from agents.tools.mcp import tools_of_servers
from agents.tools.registry import TOOLS, Tool
from agents.tools.rights import Rights
from agents.tools.toolbox import Toolbox
from jobs import rows
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.schemas import blaming
from jobs.worker.attempt import Attempt

if TYPE_CHECKING:
    from agents.agent_job import AgentInput

TASK_TOOLS = ("nothing_to_report", "save_state")


async def equip(attempt: Attempt, input: "AgentInput") -> tuple[Conversation, Setup]:
    run = attempt.run
    conversation, rights, choice, own = await attempt.write(_open, run, input)
    remote, served, troubles = await tools_of_servers(attempt, rights)
    agent = rights.agents[0]
    toolbox = Toolbox(
        [*own, *remote], rights.agents, [*_listed_tools(run), *served], " ".join(troubles.values())
    )
    instructions = render(
        "agent",
        instructions=agent.instructions if input.instructions is None else input.instructions,
        attended=run.attended,
        may_ask=_may_ask(run),
        schema=input.output_schema is not None and json.dumps(input.output_schema, sort_keys=True),
        toolbox=toolbox,
        own=[tool.name for tool in own if tool.built_in],
        servers=sorted(agent.servers - troubles.keys()),
        unreachable=sorted(troubles),
    )
    limits = Limits(**agent.limits).overridden_by(input.limits)
    return conversation, Setup(instructions, toolbox, choice, limits, agent.context_tokens, agent.toon)


def _open(run: Run, input: "AgentInput") -> tuple[Conversation, Rights, Choice, list[Tool]]:
    conversation = open_conversation(run, input.prompt, lambda: find_agent(run.principal, input.agent))
    agent = conversation.agent_id and rows.first(Agent, id=conversation.agent_id)
    if not agent:
        raise Failed("input", "Its agent has been deleted.")
    rights = Rights.of(run, [agent, *(find_agent(run.principal, name) for name in input.within)])
    return conversation, rights, choice_for(agent, input.model), _own_tools(run, rights)


def _own_tools(run: Run, rights: Rights) -> list[Tool]:
    given = [TOOLS[name] for name in TASK_TOOLS if run.task_id] + ([] if run.attended else [TOOLS["give_up"]])
    return [each for each in _listed_tools(run) if rights.allows(each)] + given


def _listed_tools(run: Run) -> list[Tool]:
    """All that an agent can list."""
    return [
        tool for name, tool in sorted(TOOLS.items()) if tool.listed and (name != "ask_user" or _may_ask(run))
    ]


def _may_ask(run: Run) -> bool:
    return run.attended or bool(run.task and run.task.may_ask)


def find_agent(principal: User, name: str) -> Agent:
    with blaming("input", "agent"):
        return Agent.objects.require(name, principal)
