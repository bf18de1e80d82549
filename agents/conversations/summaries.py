"""The `summary` job, which folds a conversation's older messages into a summary, a piece at a time."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet
from django.dispatch import receiver
from django.utils import timezone
from pydantic import Field

from agents.llm.call import ModelCall
from agents.llm.client import ModelClient, Overflow
from agents.llm.overview import bytes_in
from agents.llm.selection import Choice, choice_in, limits_in
from agents.llm.tokens import BYTES_A_TOKEN, cut_to, exchanges
from agents.llm.types import UNKNOWN_CONTEXT, Request
from agents.models import Conversation, Message, Summary
from agents.models.limits import Limits
from agents.prompts import render
from jobs.accounting.budgets import open_budget
from jobs.db.guard import locked
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema
from jobs.signals import concerning, run_finished
from jobs.text.storable import storable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

KEPT, RETRIES = 5, 4
MESSAGES_A_PIECE = 500
FIRST_PAUSE, LONGEST_PAUSE = 30, 3600


class SummaryInput(Schema):
    conversation: UUID
    up_to: int = Field(ge=1, description="The position of the last message to cover.")
    context_tokens: int = Field(default=UNKNOWN_CONTEXT, ge=100)


class SummaryResult(Schema):
    covers_to: int


def _find(principal: User, input: SummaryInput) -> Conversation:
    conversations = Conversation.objects.visible_to(principal).select_related(
        "agent__connection", "agent__fallback_connection"
    )
    if conversation := conversations.filter(pk=input.conversation).first():
        return conversation
    raise ValidationError({"input": "conversation: No such conversation."})


@job(
    "summary",
    resumable=True,
    spends=True,
    retries=RETRIES,
    can_be_dry=lambda run: bool(run.cause_id),
    exposes=False,
    internal=True,
    check=_find,
)
async def run_summary(attempt: Attempt, input: SummaryInput) -> SummaryResult:
    conversation = await query(_find, attempt.run.principal, input)
    await attempt.write(attempt.run.show_activity, "Summarising a conversation")
    run, limits, choice = (
        attempt.run,
        await query(limits_in, conversation),
        await query(choice_in, conversation),
    )
    if not run.budgets:
        await attempt.write(open_budget, run, tokens=limits.tokens, cost=limits.cost, seconds=limits.seconds)
    model = summarizer(attempt, choice, limits)
    return SummaryResult(covers_to=await fold(model, conversation, input.up_to, input.context_tokens))


def summarizer(attempt: Attempt, agents_choice: Choice, limits: Limits) -> ModelClient:
    return ModelClient(attempt, agents_choice.for_role("summary"), limits)


async def fold(
    model: ModelClient, conversation: Conversation, up_to: int, room: float, pieces: float = math.inf
) -> int:
    """Summarise the messages up to `up_to`, a piece at a time. Return the position reached."""
    room = min(room, (await model.endpoint()).room)
    while True:
        request, reach = await query(_next_piece, conversation, up_to, room)
        if request is None or (pieces := pieces - 1) < 0:
            return reach
        try:
            call = await model.ask(request, "summary")
        except Overflow:
            if (room := room / 2) < 100:
                raise
            continue
        store = partial(_store, call, conversation, reach)
        if not await model.attempt.commit_with(replace(call.bill(), is_progress=True), store):
            raise Failed("provider", "The model's summary was cut off.")


def _next_piece(conversation: Conversation, up_to: int, room: float) -> tuple[Request | None, int]:
    previous = conversation.newest_summary()
    reach = previous.covers_to if previous else 0
    # The conversation's last exchange is never covered: it may be open, and a request needs it.
    said = conversation.transcript().exclude(role=Message.Role.SCRIPT)
    last = said.exclude(role=Message.Role.TOOL).values_list("position", flat=True).last() or 0
    messages = said.filter(position__gt=reach, position__lt=last)
    parts: list[str] = []
    left = room / 2 * BYTES_A_TOKEN
    for exchange in exchanges(_in_pages(messages)):
        part = cut_to("\n".join(map(_line, exchange)), room / 2)
        if (exchange[0].position or 0) > up_to or (parts and bytes_in(part) > left):
            break
        parts.append(part)
        left, reach = left - bytes_in(part), exchange[-1].position or 0
    if parts:  # it covers any script's calls that follow, or they would count as left out
        reach = (said.filter(position__gt=reach).values_list("position", flat=True).first() or last) - 1
    so_far = previous.text if previous else "(none)"
    text = f"The summary so far:\n{so_far}\n\nThe messages:\n" + "\n".join(parts)
    instructions = render("summary", words=max(50, min(1500, int(room / 12))))
    return Request(instructions, [Message(role=Message.Role.USER, text=text)]) if parts else None, reach


def _in_pages(messages: QuerySet[Message]) -> Iterator[Message]:
    page = list(messages[:MESSAGES_A_PIECE])
    while page:
        yield from page
        page = list(messages.filter(position__gt=page[-1].position)[:MESSAGES_A_PIECE])


def _line(message: Message) -> str:
    """Render a message on one line, so that nothing in it can pass for another speaker's words."""
    who = message.speaker or (f"tool {message.answers['tool']}" if message.answers else message.role)
    if message.stopped and message.is_request:
        return f"{who}: (a request that they stopped, which is not to be carried out)"
    calls = "".join(f" [calls {call['tool']} {call['arguments']}]" for call in message.calls)
    return f"{who}: {json.dumps(message.text + calls, ensure_ascii=False)}"


def _store(call: ModelCall, conversation: Conversation, reach: int) -> bool:
    if call.reply.truncated or not (text := storable(call.reply.text.strip())):
        return False
    with locked(conversation.guard):
        behind = Conversation.objects.filter(pk=conversation.pk, summarized_to__lt=reach)
        if behind.update(summarized_to=reach, summary_failures=0, summary_retry_at=None):
            Summary.objects.create(conversation=conversation, covers_to=reach, text=text, run=call.run)
            stale = conversation.summaries.order_by("-covers_to")[KEPT:]
            Summary.objects.filter(pk__in=[each.pk for each in stale]).delete()
    return True


@receiver(run_finished, dispatch_uid="nightcrew.back_off_summaries")
@concerning(lambda run: run.kind == "summary")
def back_off(run: Run, **_: Any) -> None:
    if run.lane and run.status != Run.Status.SUCCEEDED:
        conversations = Conversation.objects.filter(pk=run.input["conversation"])
        for failures in conversations.values_list("summary_failures", flat=True):
            pause = timedelta(seconds=min(FIRST_PAUSE * 2 ** min(failures, 10), LONGEST_PAUSE))
            conversations.update(
                summary_failures=F("summary_failures") + 1, summary_retry_at=timezone.now() + pause
            )
