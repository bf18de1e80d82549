"""Which addresses a model may open once it has read untrusted text: those it was given, and its `hosts`."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cache, cached_property, partial
from itertools import chain
from uuid import UUID

from django.db.models import Q

from agents.conversations.knowledge import loaded_notes
from agents.models import Agent, Conversation, Message
from jobs.db.guard import locked
from jobs.files import uploads
from jobs.models import Run
from jobs.runs import exposure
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
        exposure.trust(conversation.pk, *turns, *([] if is_tasks else [conversation.workspace]))


class Source(Enum):
    """Where an address comes from."""

    HOSTS = auto()  # it is on one of the agents' `hosts`
    USER = auto()  # a person, the instructions or a trusted text gave this conversation just that address
    STRANGER = auto()  # it was given in any other way, so that the model may have chosen it among many
    MODEL = auto()  # nobody gave it


class Allowed:
    """The addresses that an exposed model may open: `address in Allowed(conversation)`."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation, self.agents = conversation, agents_over(conversation)
        self._given_on, self._uploaded_on = cache(self._read_given), cache(self._read_uploads)

    def __contains__(self, text: str) -> bool:
        return self.source_of(text) != Source.MODEL

    def is_on_hosts(self, text: str) -> bool:
        return addresses.is_on_all([agent.hosts for agent in self.agents], text)

    def source_of(self, text: str) -> Source:
        if self.is_on_hosts(text):
            return Source.HOSTS
        if (wanted := addresses.parse(text)) is None:
            return Source.MODEL
        for source, given in self._given(wanted.host):
            if wanted in given:
                return source
            if any(each.covers(wanted) or each.precedes(wanted) for each in given):
                return Source.STRANGER
        return Source.MODEL

    def _given(self, host: str) -> Iterator[tuple[Source, list[addresses.Address]]]:
        """Its own messages come first, since all of a map's children share one workspace."""
        yield from self._given_on(host, ("conversation", self.conversation.pk)).items()
        for given in self._given_on(host, ("conversation__workspace", self.conversation.workspace)).values():
            yield Source.STRANGER, given
        yield Source.STRANGER, self._uploaded_on(host)

    def _read_given(self, host: str, among: tuple[str, UUID]) -> dict[Source, list[addresses.Address]]:
        """Those in the instructions, and those in the messages that fit `among`."""
        related = Message.objects.filter(Q(among)).exclude(addresses=[], links=[])
        if "xn--" not in host:  # or it may be stored in another spelling
            related = related.filter(Q(addresses__icontains=host) | Q(links__icontains=host))
        found = list(related.values_list("addresses", "links"))
        return {
            Source.USER: _on(host, chain(*(given for given, _ in found), self._in_instructions)),
            Source.STRANGER: _on(host, chain(*(links for _, links in found))),
        }

    def _read_uploads(self, host: str) -> list[addresses.Address]:
        return _on(host, uploads.addresses_on(self.conversation.files, host))

    @cached_property
    def _in_instructions(self) -> list[str]:
        texts = [
            *(agent.instructions for agent in self.agents),
            self.conversation.overrides.get("instructions", ""),
            *loaded_notes(self.conversation, KNOWLEDGE_LENGTH).values(),
        ]
        return addresses.addresses_in(texts, bare=True)


def _on(host: str, given: Iterable[str]) -> list[addresses.Address]:
    return list(
        filter(None, map(addresses.parse, {each for each in given if addresses.may_name(each, host)}))
    )


def defanged_for(run: Run, text: str) -> str:
    return defanger_of(run)(text)


def defanger_of(run: Run) -> Callable[[str], str]:
    """Return what defangs the addresses in a run's outcome that an exposed model may have written itself."""
    if not exposure.mark_of(run.pk):
        return str
    defang_all = partial(addresses.defanged, is_allowed=lambda _: False)
    source: Run | None = run
    while source:  # a command may repeat the result of the agent that triggered it
        if conversation := Conversation.objects.filter(speakers__run=source).first():
            return partial(addresses.defanged, is_allowed=Allowed(conversation).__contains__)
        if source.children.exists():  # a map or a workflow, which may repeat what any of them wrote
            return defang_all
        source = source.cause
    return defang_all if exposure.has_exposed_input(run) else str


def agents_over(conversation: Conversation) -> list[Agent]:
    """Return the conversation's agent and those that limit it. A sub-agent inherits its sender's."""
    if conversation.agent_id:
        names = conversation.overrides.get("within", [])
        bounds = [Agent.objects.named(name, conversation.owner) or Agent() for name in names]
        return [Agent.objects.get(pk=conversation.agent_id), *bounds]
    speaker = conversation.speakers.exclude(steers=None).select_related("steers").first()
    return agents_over(speaker.steers) if speaker and speaker.steers else []
