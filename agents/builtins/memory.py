"""The tools that keep, find and drop an agent's memories of its user."""

import asyncio
import json
from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import Field

from agents.conversations.memory import beside, line_of, memories_for, said_before
from agents.conversations.times import zone_for
from agents.fulltext import rank
from agents.models import Memory
from agents.models.memory import MAX_LENGTH
from agents.tools.registry import Call, Preview, ToolError, tool
from jobs.models.schedules import local_time
from jobs.runs import exposure
from jobs.schemas import Text
from jobs.worker.database import query as read

MEMORIES_FOUND, MESSAGES_FOUND = 10, 6

Id = Annotated[int, Field(ge=1, lt=2**63)]


def _own(call: Call) -> QuerySet[Memory]:
    return memories_for(call.attempt.run, call.toolbox.agents[0])


def _find(call: Call, id: int) -> Memory:
    if memory := _own(call).filter(pk=id).first():
        return memory
    raise ToolError(f"You have no memory {id}. recall gives their ids.")


def _preview_remember(call: Call, text: str) -> Preview:
    return Preview(f"Remember: {text}", f"Remember, for all later conversations and tasks:\n\n{text}")


def _preview_forget(call: Call, id: int) -> Preview:
    text = _find(call, id).text
    return Preview(f"Forget: {text}", f"Forget, for good:\n\n{text}")


@tool(
    effect="local",
    impersonal=True,
    lasting=True,
    private=True,
    for_subjects=True,
    repeatable=True,
    preview=_preview_remember,
    exposes=False,
    activity="Remembering",
)
async def remember(call: Call, text: Annotated[Text, Field(max_length=MAX_LENGTH)]) -> str:
    """Keep one short, lasting fact about the person, such as a preference, for later conversations."""

    def store() -> Memory:
        owner, agent = call.attempt.run.principal, call.toolbox.agents[0]
        memory = Memory(
            owner=owner, agent=agent, subject=call.subject, text=text, conversation=call.conversation
        )
        memory.clean()
        if known := _own(call).filter(text=memory.text).first():
            return known
        memory.save()
        return memory

    return f"Remembered, as {(await call.attempt.write(store)).pk}."


@tool(
    effect="local",
    impersonal=True,
    lasting=True,
    private=True,
    for_subjects=True,
    preview=_preview_forget,
    exposes=False,
    activity="Forgetting",
)
async def forget(call: Call, id: Id) -> str:
    """Drop a memory that is wrong or out of date, or that the person wants gone."""
    await call.attempt.write(lambda: _find(call, id).delete())
    return "Forgotten."


@tool(effect="read", private=True, for_subjects=True, exposes=False, activity="Recalling {query}")
async def recall(call: Call, query: Text) -> str:
    """Search your memories of the person, and earlier talk with them that you no longer see, by key words."""
    memories, zone = await read(lambda: (list(_own(call)), zone_for(call.attempt.run)))
    messages: list[Any] = await read(said_before, call.conversation, query)
    facts = await asyncio.to_thread(rank, [("", each.text) for each in memories], query, MEMORIES_FOUND)
    best = await asyncio.to_thread(rank, [("", _searched(each)) for each in messages], query, MESSAGES_FOUND)
    found = [messages[at] for at in best]
    if mark := await read(exposure.mark_of, *(each.conversation_id for each in found)):
        call.provenance.mark, call.provenance.may_echo = mark, True
    said = [
        f"- {local_time(each.created_at, zone)}, {'the person' if each.role == 'user' else 'you'}: "
        + json.dumps(_shown(each), ensure_ascii=False)
        for each in await read(_with_neighbours, found)
    ]
    parts = {"Memories:": [line_of(memories[at]) for at in facts], "From earlier chats:": said}
    text = "\n".join(line for heading, lines in parts.items() if lines for line in [heading, *lines])
    return text or "Nothing was found. Try other words."


def _with_neighbours(found: list[Any]) -> list[Any]:
    """The best match first, each between the messages beside it, and no message twice."""
    matches = {each.pk: each for each in found}
    around = [
        each for message in found for before, after in [beside(message)] for each in (before, message, after)
    ]
    return list({each.pk: matches.get(each.pk, each) for each in around if each}.values())


def _searched(message: Any) -> str:
    is_within_start = message.place - 1 + len(message.passage) <= len(message.start)
    return str(message.start) if is_within_start else f"{message.start} {message.passage}"


def _shown(message: Any) -> str:
    goes_on = message.place - 1 + len(message.passage) < message.length
    return f"{'…' if message.place > 1 else ''}{message.passage}{'…' if goes_on else ''}"
