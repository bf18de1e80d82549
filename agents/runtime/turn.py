"""A run's place in its conversation: what the steps of the loop share."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agents.conversations import inbox, memory
from agents.conversations.goals import Goal, goal_from
from agents.llm.client import ModelClient
from agents.llm.selection import Choice, choose_model
from agents.llm.types import USUAL_MOST_CONTEXT, Endpoint
from agents.models import Agent, Memory, Message
from agents.models.limits import Limits
from agents.models.message import SYSTEM
from agents.proposals import news
from agents.runtime.history import PAGE, History
from agents.runtime.opening import Opening
from agents.runtime.replay import Replay, replay_for
from agents.runtime.store import Inbox, Store
from agents.tools.calls import open_calls
from agents.tools.toolbox import Toolbox
from jobs.accounting import budgets
from jobs.outcomes import Failed
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


@dataclass(frozen=True)
class Setup:
    """What makes one agent or sub-agent differ from the next, besides its instructions and tools."""

    choice: Choice
    agents: Sequence[Agent] = ()  # its own and those above it. A sub-agent has none
    limits: Limits = field(default_factory=Limits)
    toon: bool = False
    output_schema: dict[str, Any] | None = None


class Turn:
    """`open` makes one. Its instructions and tools are given afterwards."""

    def __init__(
        self, attempt: Attempt, opening: Opening, setup: Setup, history: History, chosen: Endpoint | None
    ) -> None:
        self.attempt, self.run, self.conversation, self.setup = (
            attempt,
            attempt.run,
            opening.conversation,
            setup,
        )
        self.instructions, self.toolbox = "", Toolbox([])
        self.memories: list[Memory] = []  # as they were when the run began, newest first
        self.client = ModelClient(attempt, setup.choice, setup.limits, chosen)
        self.history, self.context = history, int(history.context)  # at most, in tokens
        self.has_replied = False  # since it was made, so that its open calls have no past
        self.has_exposed_input = opening.has_exposed_input
        self.has_knowledge, self.can_search = opening.has_knowledge, opening.can_search
        self.store = Store(attempt, opening.conversation, setup.agents)
        self.replay: Replay | None = None
        self.withheld_news: Message | None = None

    @classmethod
    async def open(cls, attempt: Attempt, opening: Opening, setup: Setup) -> "Turn | None":
        """Store the opening, with the run's budget. None if it is out of date, and must be read again."""
        run, conversation, limits, chosen = attempt.run, opening.conversation, setup.limits, None
        with suppress(Failed):  # it fails the run later, once the conversation is stored
            chosen = choose_model(setup.choice, opening.models)
        context = (chosen and chosen.tuning.context_tokens) or USUAL_MOST_CONTEXT
        is_whole = len(opening.latest) < PAGE and not conversation.summarized_to
        history = partial(
            History, run, conversation, context, opening.zone, opening.latest if is_whole else None
        )
        turn = cls(attempt, opening, setup, history() if is_whole else await query(history), chosen)
        turn.store.step = opening.step
        opening.step.changes.rows += budgets.new_budget(
            run, tokens=limits.tokens, cost=limits.cost, seconds=limits.seconds
        )
        remembers = setup.agents and not conversation.in_group
        if (
            found := await turn.store.open(*([memory.newest(run, setup.agents[0])] if remembers else []))
        ) is None:
            return None
        turn.memories = found[0] if remembers else []
        turn.replay = await query(replay_for, run) if run.dry_run else None
        await turn._catch_up()
        if opening.has_news:
            await turn._hear_news()
        return turn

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

    async def _hear_news(self) -> None:
        """Only before its first reply, and once, however often the run is taken over."""
        history, is_exposed = self.history, bool(self.store.mark)
        is_late = history.replies or any(each.source == SYSTEM + news.SUBJECT for each in history.own)
        if (is_late and is_exposed) or not (found := await query(news.news_for, self.run, is_exposed)):
            return
        self.withheld_news = found.once_exposed
        if not is_late:
            self.notify(found.notice)
            self.store.step.mark = self.store.step.mark or found.mark

    def hear_withheld_news(self) -> None:
        """What would have exposed the run costs nothing once something else has."""
        if self.withheld_news and self.store.mark and not self.history.last.is_final:
            self.notify(self.withheld_news)
            self.withheld_news = None

    async def _catch_up(self) -> None:
        """Close what an earlier turn left open and, unless this one is amid its calls, read the inbox."""
        calls = open_calls(self.history.messages)
        is_amid_calls = calls and calls[0].reply.run_id == self.run.pk

        def catch_up() -> list[Message]:
            closed = [pending.close(self.conversation) for pending in calls]
            return closed + inbox.take_in(self.conversation, self.run)

        if not is_amid_calls and (calls or self.store.standing.inbox != Inbox.EMPTY):
            self.history.add(await self.store.write(catch_up))
            self.store.step.mark = self.store.standing.mark
