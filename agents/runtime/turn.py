"""A run's place in its conversation: what the steps of the loop share."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agents.conversations import inbox
from agents.conversations.exposure import expose
from agents.conversations.goals import Goal, goal_from
from agents.llm.client import ModelClient
from agents.llm.selection import Choice, choose_model
from agents.llm.types import USUAL_MOST_CONTEXT
from agents.models import Agent, Conversation, Memory, Message
from agents.models.limits import Limits
from agents.runtime.history import History
from agents.runtime.replay import replay_for
from agents.runtime.store import Store
from agents.tools.calls import open_calls
from agents.tools.toolbox import Toolbox
from jobs.accounting import budgets
from jobs.outcomes import Failed
from jobs.runs import exposure
from jobs.worker.attempt import Attempt


@dataclass(frozen=True)
class Setup:
    """What makes one agent or sub-agent differ from the next, besides its instructions and tools."""

    choice: Choice
    agents: Sequence[Agent] = ()  # its own and those above it. A sub-agent has none
    limits: Limits = field(default_factory=Limits)
    toon: bool = False
    output_schema: dict[str, Any] | None = None


class Turn:
    """Made within the run's opening write. Its instructions and tools are given afterwards."""

    def __init__(self, attempt: Attempt, conversation: Conversation, setup: Setup) -> None:
        self.attempt, self.run, self.conversation, self.setup = attempt, attempt.run, conversation, setup
        self.instructions, self.toolbox = "", Toolbox([])
        self.memories: list[Memory] = []  # as they were when the run began, newest first
        chosen = None
        with suppress(Failed):  # it fails the run later, once the conversation is stored
            chosen = choose_model(setup.choice)
        self.client = ModelClient(attempt, setup.choice, setup.limits, chosen)
        self.context = (chosen and chosen.tuning.context_tokens) or USUAL_MOST_CONTEXT  # at most, in tokens
        self.has_replied = False  # since it was made, so that its open calls have no past
        limits = setup.limits
        budgets.open_budget(self.run, tokens=limits.tokens, cost=limits.cost, seconds=limits.seconds)
        self.history = History(self.run, conversation, self.context)
        self.store = Store(attempt, conversation, setup.agents)
        self.replay = replay_for(self.run)
        self._catch_up()
        self.has_exposed_input = bool(self.store.mark) and exposure.has_exposed_input(self.run)

    @property
    def goal(self) -> Goal | None:
        return goal_from(self.run, self.store.standing.goal)

    async def learn_context(self) -> None:
        self.context = min(self.context, (await self.client.endpoint()).room)
        self.history.context = min(self.history.context, self.context)

    def is_out_of_steps(self, beyond: int = 0) -> bool:
        return self.history.replies >= self.setup.limits.steps + beyond

    def notify(self, notice: Message) -> None:
        """Add a message of Nightcrew's own, for the model to answer."""
        notice.run = self.run
        self.store.step.messages.append(self.history.append(notice))

    def _catch_up(self) -> None:
        """Close what an earlier turn left open and, unless this one is amid its calls, read the inbox."""
        calls = open_calls(self.history.messages)
        is_amid_calls = calls and calls[0].reply.run_id == self.run.pk
        if not is_amid_calls and (calls or self.store.standing.unread is not None):
            self.history.add([pending.close(self.conversation) for pending in calls])
            self.history.add(inbox.take_in(self.conversation, self.run))
            self.store.standing = self.store.read_standing()
        expose(self.conversation, self.run.pk, self.store.standing.mark)
