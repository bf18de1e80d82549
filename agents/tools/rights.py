"""What a run may do: only what its principal may, and what its agent and each agent above it list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from django.contrib.auth.models import User

from agents.catalog import Tool
from agents.models import Agent, Conversation
from jobs.models import Run
from jobs.models.users import fresh_user
from jobs.rights import NETWORK_PERMISSION


@dataclass(frozen=True)
class Rights:
    principal: User
    agents: Sequence[Agent]
    attended: bool
    in_group: bool = False
    subject: str = ""

    @classmethod
    def of(cls, run: Run, agents: Sequence[Agent], conversation: Conversation) -> Self:
        """A subject cannot approve anything, so their chat's changes are proposed, as at night."""
        return cls(
            run.principal, agents, run.attended and not run.subject, conversation.in_group, run.subject
        )

    def objection_to(self, tool: Tool) -> str:
        if self.in_group and tool.private:
            return f"{tool.name} cannot be used for a group, since it deals with the person's private things."
        if self.subject and not tool.for_subjects:
            return f"{tool.name} cannot be used for a customer."
        for agent in self.agents:
            if tool.listed and not agent.lists(tool):
                return f"The agent {agent} does not have the tool {tool.name}."
        return ""

    def allows(self, tool: Tool) -> bool:
        return not self.objection_to(tool) and self.principal.has_perms(tool.permissions)

    def wanting_a_grant(self, tool: Tool, is_exposed: bool) -> list[Agent]:
        """Return the agents that do not waive approval of the tool, which is all of them once exposed.

        A subject is a stranger too.
        """
        is_exposed = is_exposed or bool(self.subject)
        agents = {each.pk: each for each in self.agents}.values()
        return [each for each in agents if is_exposed or tool.references[0] not in each.auto_approve]

    @property
    def has_network(self) -> bool:
        return wants_network(self.agents) and fresh_user(self.principal.pk).has_perm(NETWORK_PERMISSION)


def wants_network(agents: Sequence[Agent]) -> bool:
    """Whether all of them let their commands reach the web, or all of them the package registries."""
    return bool(agents) and (
        all(each.sandbox_network for each in agents) or all(each.sandbox_registries for each in agents)
    )
