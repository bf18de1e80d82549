"""What an agent knows of a user beyond one conversation: its memories, and their earlier chats."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Greatest, Least, Left, Length, Lower, StrIndex, Substr

from agents.fulltext import terms
from agents.models import Agent, Conversation, Memory, Message
from agents.models.message import SYSTEM
from jobs.db.statements import Statement, prepared
from jobs.models import Run

BUDGET, MOST_GIVEN = 3_000, 100  # characters, and memories
CANDIDATES, SEARCHED_LENGTH, PASSAGE_LENGTH, WORDS = 1_000, 4_000, 1_000, 12
BESIDE_LENGTH = 300
BRIEF = ("conversation", "position", "role", "created_at")
OPENING = (
    "What you remember of this person, each fact with its id and date. This replaces any earlier such list."
)


def line_of(memory: Memory) -> str:
    return f"- ({memory.pk}) {memory.text} [{memory.created_at:%Y-%m-%d}]"


def memories_for(run: Run, agent: Agent) -> QuerySet[Memory]:
    """Newest first. A subject's run has that subject's, and none of its user's."""
    return _memories(run.principal_id, agent.pk, run.subject)


def _memories(owner: Any, agent: Any, subject: Any) -> QuerySet[Memory]:
    return Memory.objects.filter(owner=owner, agent=agent, subject=subject).order_by("-pk")


_newest = prepared(lambda owner, agent, subject: _memories(owner, agent, subject)[: MOST_GIVEN + 1])


def newest(run: Run, agent: Agent) -> Statement[list[Memory]]:
    return _newest(run.principal_id, agent.pk, run.subject)


def notes(memories: list[Memory], context: int) -> dict[str, str]:
    """Return the newest that fit, as a request's notes. They take a sixteenth of the context at most."""
    lines, room = list[str](), min(BUDGET, context // 4)
    for line in map(line_of, memories[:MOST_GIVEN]):
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    more = ["There are more, which recall finds."] if len(lines) < len(memories) else []
    return {"list of memories": "\n".join([OPENING, *reversed(lines), *more])} if memories else {}


def said_before(conversation: Conversation, query: str) -> list[Message]:
    """Return what may fit the query from the owner's chats with this agent, newest first.

    Of this conversation, that is the part which a summary has replaced.

    Each has its `start`, its `length`, and the `passage` around its rarest word, with the `place` of that.
    """
    chats = Conversation.objects.filter(
        owner=conversation.owner_id, agent=conversation.agent_id, subject=conversation.subject, is_chat=True
    )
    covered = Conversation.objects.filter(pk=conversation.pk).values_list("summarized_to", flat=True).get()
    elsewhere = Message.objects.filter(conversation__in=chats.exclude(pk=conversation.pk)).values("pk")
    out_of_sight = elsewhere.union(conversation.messages.filter(position__lte=covered).values("pk"), all=True)
    # Given their ids, SQLite reads them newest first, and stops when it has enough.
    messages = _said().filter(pk__in=out_of_sight)
    found: dict[int, Message] = {}
    searches = _search(messages, list(dict.fromkeys(terms(query)))[:WORDS])
    for text, ids in sorted(searches, key=lambda each: len(each[1])):
        found |= {each.pk: each for each in _with_passage(set(ids) - found.keys(), text)}
    return [found[pk] for pk in sorted(found, reverse=True)]


def _said() -> QuerySet[Message]:
    roles = [Message.Role.USER, Message.Role.ASSISTANT]
    return Message.objects.filter(role__in=roles, stopped=False).exclude(source__startswith=SYSTEM)


def beside(message: Message) -> tuple[Message | None, Message | None]:
    """What was said just before and just after it, each with a `passage`, its `place` and the whole `length`.

    The question or the answer is often there, in none of the query's words.
    """
    if message.position is None:
        return None, None
    said = _said().filter(conversation=message.conversation_id).exclude(text="").only(*BRIEF)

    def nearest(which: Q, order: str, place: Any) -> Message | None:
        passage = Substr("text", place, BESIDE_LENGTH)
        return (
            said.filter(which)
            .annotate(place=place, passage=passage, length=Length("text"))
            .order_by(order)
            .first()
        )

    return (
        nearest(
            Q(position__lt=message.position), "-position", Greatest(Length("text") - BESIDE_LENGTH + 1, 1)
        ),
        nearest(Q(position__gt=message.position), "position", Value(1)),
    )


def _search(messages: QuerySet[Message], words: list[str]) -> Iterator[tuple[str, list[int]]]:
    """Yield texts, each with the newest messages that hold it.

    Each word has its own share of the candidates, so that a common one cannot crowd out a rare one.
    """

    def newest(*conditions: Q) -> list[int]:
        return list(messages.filter(*conditions).order_by("-pk").values_list("pk", flat=True)[:share])

    share, common = CANDIDATES // max(len(words), 2), []
    for word in words:
        stem = word[: max(4, len(word) - 3)]
        yield stem, (ids := newest(_holds(stem)))
        if len(ids) == share:  # perhaps only as part of other words, as "contr" is of "control"
            yield word, newest(_holds(word), Q(text__iregex=f"(^|[^a-z]){word}([^a-z]|$)"))
            common.append(stem)
    if len(common) > 1:  # they may be rare together
        yield common[0], newest(*map(_holds, common))


def _holds(text: str) -> Q:
    found = Q(text__icontains=text)
    # SQLite ignores case only in ASCII.
    return found if text.isascii() else found | Q(text__contains=text.capitalize())


def _with_passage(ids: set[int], text: str) -> QuerySet[Message]:
    # The passage has the text in its middle, unless that would leave part of it unused.
    centred = StrIndex(Lower("text"), Value(text)) - PASSAGE_LENGTH // 2
    place = Greatest(Least(centred, Length("text") - PASSAGE_LENGTH + 1), 1)
    brief = Message.objects.filter(pk__in=ids).only(*BRIEF)
    return brief.annotate(
        start=Left("text", SEARCHED_LENGTH),
        place=place,
        passage=Substr("text", place, PASSAGE_LENGTH),
        length=Length("text"),
    )
