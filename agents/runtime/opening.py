"""All that a turn starts from. It is read in one round trip, and what is new is stored with one commit."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from agents.conversations.first_message import (
    Background,
    background_of,
    follow_ups_of,
    new_conversation,
    open_conversation,
    starts_afresh,
)
from agents.llm.selection import Models
from agents.models import Agent, Assignment, Conversation, Message, Profile, Rule, SearchProvider, Skill
from agents.proposals.news import untold
from agents.runtime.habits import earlier_work, usual_tools
from agents.runtime.history import PAGE
from agents.runtime.store import Step
from jobs.conf import conf
from jobs.db.rows import inserts
from jobs.db.statements import prepared
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.runs import exposure
from jobs.schemas import field_errors
from jobs.worker.attempt import Attempt
from jobs.worker.database import fetch, query


@dataclass
class Opening:
    conversation: Conversation  # with its agent, if it has one
    latest: list[Message]  # the end of its transcript, newest first
    step: Step  # what has yet to be stored of them
    bounds: list[Agent]  # the agents that limit its own
    models: Models
    zone: str
    has_knowledge: bool  # its user has skills or rules
    can_search: bool  # the web
    has_exposed_input: bool
    has_news: bool  # of proposals


@prepared
def _conversation(run: Any) -> QuerySet[Conversation]:
    return Conversation.objects.filter(speakers__run=run)


@prepared
def _agent(run: Any) -> QuerySet[Agent]:
    return Agent.objects.filter(conversations__speakers__run=run)


@prepared
def _agent_named(name: Any, user: Any) -> QuerySet[Agent]:
    return Agent.objects.all_named(name, user)[:1]


@prepared
def _latest(run: Any) -> QuerySet[Message]:
    own = Assignment.objects.filter(run=run).values("speaks_in")
    return Message.objects.filter(conversation=Subquery(own), position__gt=0).order_by("-position")[:PAGE]


@prepared
def _about_user(run: Any) -> QuerySet[Run, Any]:
    usable = Q(owner=OuterRef("principal")) | Q(owner=None)
    has_knowledge: Any = Exists(Skill.objects.filter(usable)) | Exists(Rule.objects.filter(usable))
    zone = Subquery(Profile.objects.filter(user=OuterRef("principal")).values("timezone"))
    return Run.objects.filter(pk=run).values_list(zone, has_knowledge, Exists(SearchProvider.objects.all()))


async def read_opening(attempt: Attempt, prompt: str, agent: str | None, within: list[str]) -> Opening:
    """`agent` names the one that a new conversation gets. A sub-agent's has none."""
    run = attempt.run
    names = within + ([agent] if agent and not run.attended else [])
    own = (each(run.pk) for each in (_conversation, _agent, _latest, background_of, _about_user))
    by_name, news = (_agent_named(name, run.principal_id) for name in names), untold(run)
    work = earlier_work(run) if agent else []
    found = list(await fetch(*own, *Models.STATEMENTS, *by_name, *news, *work))
    earlier = found.pop() if work else []
    has_news = bool(news and found.pop())
    stored, agents, latest, (row,), ((zone, has_knowledge, has_search),), connections, roles, *of_names = (
        found
    )
    named, background, step = dict(zip(names, of_names, strict=True)), Background(*row), Step()
    models = Models(connections, roles)
    models = models if models.is_whole else await query(Models.read)

    async def agent_named(name: str) -> Agent:
        return models.linked(
            named[name][0] if named.get(name) else await query(find_agent, run.principal, name)
        )

    if stored:
        (conversation,), its_agent = stored, next(iter(agents), None)
        conversation.agent = its_agent and models.linked(its_agent)
    elif agent and starts_afresh(run, background):
        conversation, first = await _new(run, prompt, await agent_named(agent), background, earlier, step)
        latest = [first]
    else:
        await attempt.write(
            open_conversation, run, prompt, lambda: find_agent(run.principal, agent) if agent else None
        )
        return await read_opening(attempt, prompt, agent, within)
    bounds = [await agent_named(name) for name in within]
    zone = run.charged_to.timezone if run.charged_to else zone or "UTC"
    return Opening(
        conversation,
        latest,
        step,
        bounds,
        models,
        zone,
        has_knowledge,
        has_search or bool(conf.search),
        background.has_exposed_input,
        has_news,
    )


async def _new(
    run: Run, prompt: str, agent: Agent, background: Background, earlier: list[Any], step: Step
) -> tuple[Conversation, Message]:
    making = partial(new_conversation, run, prompt, agent, background)
    conversation, first = await query(making) if background.state or "upstream" in run.context else making()
    conversation.usual_tools = usual_tools(run, agent, earlier)
    first.conversation, first.position = conversation, 1
    first.make_storable()
    step.add(first, NewEvent("message", {"role": first.role}))
    step.mark = background.mark or exposure.own_mark(run)
    step.changes.rows += [
        inserts(Conversation, [conversation]),
        inserts(
            Assignment, [Assignment(run_id=run.pk, speaks_in=conversation)], on_conflict=("speaks_in_id",)
        ),
    ]
    step.changes.unless = follow_ups_of  # one that has come since then belongs in the conversation
    conversation._state.adding = False
    return conversation, first


def find_agent(principal: User, name: str) -> Agent:
    with field_errors("input", "agent"):
        return Agent.objects.require(name, principal)
