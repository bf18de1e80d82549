"""The tools that a run may use, and those of them that are sent with a request."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cache

from django.contrib.auth.models import User

from agents.catalog import MCP_PREFIX, TOOLS, Tool, ToolError
from agents.llm.tokens import BYTES_A_TOKEN
from agents.models import Agent

SENT_WHOLE = 60
SHARE = 0.25  # of the context, that tools may take. With the instructions, that is under half
FEW = 3  # up to which finding tools saves nothing
FINDER = "search_knowledge"
TOOLS_FOUND = 5  # by one search
FRAMING = 90  # characters of a tool's name, and of the JSON around it
# A model that has the second is not offered the first, though a call of it still works.
COVERED_BY = {"read_command_output": "check_command", "stop_command": "abort_job"}


def _size_of(tools: Iterable[Tool]) -> int:
    return sum(tool.size + FRAMING for tool in tools)


@cache
def _given_finder() -> Tool:
    """For an agent that does not list it, and has tools to find."""
    return replace(TOOLS[FINDER], listed=False)


class Toolbox:
    """`agents` are the run's own and those above it. `withheld` tools are known only so as to refuse them.

    Every tool can be called. Those that are sent at `first` are the `chosen` ones, by default all,
    unless even they are too many. The model finds the `unsent` ones, which are then sent `late`.
    """

    def __init__(
        self,
        tools: Iterable[Tool],
        agents: Sequence[Agent] = (),
        withheld: Iterable[Tool] = (),
        trouble: str = "",
        context: float = math.inf,
        chosen: Iterable[str] | None = None,
        not_set_up: Container[str] = (),
        has_knowledge: bool = True,
    ) -> None:
        self.tools, self.agents = {tool.name: tool for tool in tools}, agents
        self.trouble = trouble  # with its MCP servers
        self.room = SHARE * context * BYTES_A_TOKEN
        self.not_set_up = [name for name in self.tools if name in not_set_up]
        left_out = {FINDER, *self.not_set_up, *(name for name in COVERED_BY if self.offered(name) != name)}
        usable = [tool for name, tool in self.tools.items() if name not in left_out]
        wanted = self.tools if chosen is None else set(map(self.offered, chosen))
        first = [tool for tool in usable if tool.name in wanted]
        is_too_long = sum(tool.listed for tool in first) > FEW and _size_of(first) > self.room
        self.is_large = is_too_long or len(first) > SENT_WHOLE
        self.first = [tool for tool in first if not (self.is_large and tool.listed)]
        sent = {tool.name for tool in self.first}
        self.unsent = [tool for tool in usable if tool.name not in sent]
        if self.unsent or (has_knowledge and FINDER in self.tools):
            self.first.insert(0, self.tools.setdefault(FINDER, _given_finder()))
        self.known = {tool.name: tool for tool in withheld} | self.tools

    def offered(self, name: str) -> str:
        """Return the name of the tool with which the model is to do this one's work."""
        return COVERED_BY[name] if COVERED_BY.get(name) in self.tools else name

    def late(self, loaded: Sequence[str]) -> list[Tool]:
        """Return the tools that have been found, or the latest of them that fit."""
        unsent = {tool.name: tool for tool in self.unsent} if loaded else {}
        found = [unsent[name] for name in loaded if name in unsent]
        while len(found) > TOOLS_FOUND and _size_of([*self.first, *found]) > self.room:
            found.pop(0)
        return found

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
        is_many = self.is_large or len(self.tools) > SENT_WHOLE
        advice = f"{FINDER} finds tools" if is_many else f"Your tools: {', '.join(self.tools) or 'none'}"
        raise ToolError(f"There is no tool named {name!r}. {advice}.")
