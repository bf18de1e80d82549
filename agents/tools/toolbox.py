"""The tools that a run may use, and those of them that are sent with a request."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from django.contrib.auth.models import User

from agents.catalog import MCP_PREFIX, TOOLS, Tool, ToolError
from agents.llm.tokens import BYTES_A_TOKEN
from agents.models import Agent

SENT_WHOLE = 60
SHARE = 0.3  # of the context, that tools may take. With the instructions, that is under half
FEW = 3  # up to which finding tools saves nothing
FINDER = "search_knowledge"
TOOLS_FOUND = 5  # by one search


class Toolbox:
    """`agents` are the run's own and those above it. `withheld` tools are known only so as to refuse them."""

    def __init__(
        self,
        tools: Iterable[Tool],
        agents: Sequence[Agent] = (),
        withheld: Iterable[Tool] = (),
        trouble: str = "",
        context: float = math.inf,
    ) -> None:
        self.tools, self.agents = {tool.name: tool for tool in tools}, agents
        self.trouble = trouble  # with its MCP servers
        self.room = SHARE * context * BYTES_A_TOKEN
        listed = [tool for tool in self.tools.values() if tool.listed]
        is_too_long = len(listed) > FEW and sum(tool.size for tool in self.tools.values()) > self.room
        self.is_large = is_too_long or len(self.tools) > SENT_WHOLE
        if self.is_large:
            self.tools[FINDER] = replace(TOOLS[FINDER], listed=False)
        self.known = {tool.name: tool for tool in withheld} | self.tools

    @cached_property
    def first(self) -> list[Tool]:
        """The tools that go with every request. A large toolbox has the model find its listed ones."""
        return [tool for tool in self.tools.values() if not (self.is_large and tool.listed)]

    def late(self, loaded: Sequence[str]) -> list[Tool]:
        """Return the tools that have been found, or the latest of them that fit."""
        found = [self.tools[name] for name in loaded if name in self.tools and self.tools[name].listed]
        while len(found) > TOOLS_FOUND and sum(tool.size for tool in [*self.first, *found]) > self.room:
            found.pop(0)
        return found if self.is_large else []

    def agent_names(self, principal: User) -> list[str]:
        """Return the agents' names, for the `within` of a run that may have no more rights than this one."""
        for agent in self.agents:
            if Agent.objects.named(agent.name, principal) != agent:
                raise ToolError(f"The name {agent} has come to mean another agent.")
        return [agent.name for agent in self.agents]

    def find(self, name: str) -> Tool:
        if name in self.known:
            return self.known[name]
        if self.trouble and name.startswith(MCP_PREFIX):
            raise ToolError(f"{name} is not available. {self.trouble}")
        advice = (
            f"{FINDER} finds tools" if self.is_large else f"Your tools: {', '.join(self.tools) or 'none'}"
        )
        raise ToolError(f"There is no tool named {name!r}. {advice}.")
