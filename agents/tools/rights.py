"""What a run may do: only what its principal may, and what its agent and each agent above it list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from agents.catalog import Tool
from agents.models import Agent
from jobs import rows
from jobs.models import Run, Task
from jobs.rights import NETWORK_PERMISSION


@dataclass(frozen=True)
class Rights:
    principal: User
    agents: Sequence[Agent]
    attended: bool

    @classmethod
    def of(cls, run: Run, agents: Sequence[Agent]) -> Self:
        """Read afresh, so that a right which is taken away counts at once."""
        principal = rows.get(User, id=run.principal_id)
        if not principal.is_active:
            raise PermissionDenied(f"The user {principal} is deactivated.")
        if run.charged_to_id and (task := rows.first(Task, id=run.charged_to_id)) and task.run_as_id:
            task.require_editor(task.owner)
        found = rows.find(Agent, id=tuple(agent.pk for agent in agents)) if agents else []
        latest = {each.pk: each for each in found}
        # One that has been deleted allows nothing.
        bounds = [latest.get(agent.pk, Agent(name=agent.name, tools=[])) for agent in agents]
        return cls(principal, bounds, run.attended)

    def check(self, tool: Tool) -> Tool:
        """The tool as it stands, or a PermissionDenied with the reason."""
        tool = tool.as_now(self.principal)
        if objection := self.objection_to(tool):
            raise PermissionDenied(objection)
        return tool

    def objection_to(self, tool: Tool) -> str:
        for agent in self.agents:
            if tool.listed and not agent.lists(tool):
                return f"The agent {agent} does not have the tool {tool.name}."
        if self.needs_approval(tool) and not self.attended:
            return f"{tool.name} needs a person's approval, and nobody is watching this run."
        return ""

    def allows(self, tool: Tool) -> bool:
        return not self.objection_to(tool) and self.principal.has_perms(tool.permissions)

    def needs_approval(self, tool: Tool) -> bool:
        is_waived = bool(self.agents) and all(
            tool.references[0] in agent.auto_approve for agent in self.agents
        )
        return not (tool.is_harmless or (tool.effect == "mutate" and is_waived))

    @property
    def has_network(self) -> bool:
        is_wanted = bool(self.agents) and all(agent.sandbox_network for agent in self.agents)
        return is_wanted and self.principal.has_perm(NETWORK_PERMISSION)
