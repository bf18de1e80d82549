"""The tools that a run may use, and those of them that are sent with a request."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.contrib.auth.models import User

from agents.catalog import MCP_PREFIX, TOOLS, Tool, ToolError
from agents.models import Agent

SENT_WHOLE = 40
FINDER = "search_knowledge"


class Toolbox:
    """`agents` are the run's own and those above it. `withheld` tools are known only so as to refuse them."""

    def __init__(
        self,
        tools: Iterable[Tool],
        agents: Sequence[Agent] = (),
        withheld: Iterable[Tool] = (),
        trouble: str = "",
    ) -> None:
        self.tools, self.agents = {tool.name: tool for tool in tools}, agents
        self.trouble = trouble  # with its MCP servers
        self.is_large = len(self.tools) > SENT_WHOLE
        if self.is_large:
            self.tools[FINDER] = replace(TOOLS[FINDER], listed=False)
        self.known = {tool.name: tool for tool in withheld} | self.tools

    def sent(self, loaded: Sequence[str]) -> list[Tool]:
        """Return the tools to send. A large toolbox sends only the unlisted ones and those in `loaded`."""
        if not self.is_large:
            return list(self.tools.values())
        given = [tool for tool in self.tools.values() if not tool.listed]
        return given + [self.tools[name] for name in loaded if name in self.tools and self.tools[name].listed]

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
            raise ToolError(f"{name} is not to be had. {self.trouble}")
        advice = (
            f"{FINDER} finds tools" if self.is_large else f"Your tools: {', '.join(self.tools) or 'none'}"
        )
        raise ToolError(f"There is no tool named {name!r}. {advice}.")
