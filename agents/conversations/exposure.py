"""Which addresses a model may open once it has read untrusted text: those it was given, and its `hosts`."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from agents.conversations.knowledge import loaded_text
from agents.models import Agent, Conversation, Message
from jobs import exposure
from jobs.db.guard import locked
from jobs.text import addresses

KNOWLEDGE_LENGTH = 10_000_000


def expose(conversation: Conversation, run_id: UUID | None, mark: exposure.Mark | None) -> None:
    """Mark the conversation, and also its run, whose result may repeat the untrusted text."""
    exposure.expose(mark, conversation.pk, run_id)


def clear(conversation: Conversation) -> None:
    """Remove the marks from the conversation, its live turns and its files, once a person trusts them."""
    with locked(conversation.guard):
        is_tasks = conversation.workspace == conversation.guard  # then they are cleared on the task
        turns = [turn.pk for turn in conversation.live_turns()]
        exposure.clear(conversation.pk, *turns, *([] if is_tasks else [conversation.workspace]))


def made_up(conversation: Conversation, wanted: Iterable[str]) -> list[str]:
    """Return the addresses that the model was never given, and that are outside its agents' `hosts`."""
    agents = agents_over(conversation)
    return [
        each
        for each in wanted
        if not (agents and all(addresses.is_on(agent.hosts, each) for agent in agents))
        and not _is_given(conversation, agents, addresses.parse(each))
    ]


def agents_over(conversation: Conversation) -> list[Agent]:
    """Return the conversation's agent and those that limit it. A sub-agent inherits its sender's."""
    if conversation.agent_id:
        names = conversation.overrides.get("within", [])
        bounds = [Agent.objects.named(name, conversation.owner) or Agent() for name in names]
        return [Agent.objects.get(pk=conversation.agent_id), *bounds]
    speaker = conversation.speakers.exclude(steers=None).select_related("steers").first()
    return agents_over(speaker.steers) if speaker and speaker.steers else []


def _is_given(conversation: Conversation, agents: Sequence[Agent], wanted: addresses.Address | None) -> bool:
    """Whether the address is in the instructions, or was given to any conversation in this workspace."""
    if wanted is None:
        return False
    related = Message.objects.filter(conversation__workspace=conversation.workspace).exclude(addresses=[])
    if "xn--" not in wanted.host:  # or it may be stored in another spelling
        related = related.filter(addresses__icontains=wanted.host)
    if any(_covers(given, wanted) for given in related.values_list("addresses", flat=True)):
        return True
    standing = [
        *(agent.instructions for agent in agents),
        conversation.overrides.get("instructions", ""),
        loaded_text(conversation, KNOWLEDGE_LENGTH),
    ]
    return _covers(addresses.addresses_in(standing, bare=True), wanted)


def _covers(given: Iterable[str], wanted: addresses.Address) -> bool:
    on_its_host = (each for each in given if wanted.host in each.lower() or not each.isascii())
    return any(known.covers(wanted) for known in map(addresses.parse, on_its_host) if known)
