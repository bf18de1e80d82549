"""Stopped requests. They stay in the transcript, but later turns are told not to carry them out."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from uuid import UUID

from django.db.models import Max, Min, Q, QuerySet

from agents.llm.overview import derived
from agents.models import Assignment, Conversation, Message
from agents.models.message import SYSTEM
from jobs.models import Run
from jobs.runs import lifecycle

WITHHELD = (
    "[From the system: the person sent a request here and then stopped it, so it is not shown. "
    "Do not carry on with anything that was begun for it.]"
)
REQUEST_NOTE = "[From the system: the person stopped this request. Do none of it unless they ask again.]"
STEER_NOTE = "[From the system: the person stopped your work on this. Do not take it up again unasked.]"
GOAL, TODOS = "goal", "to-do list"  # the subjects, in a preamble, that would restate a request


def turns_of(turn: Run) -> list[UUID]:
    """Return the ids of the turn and of the earlier turns that it continues through Retry."""
    turns = [turn.pk]
    while earlier := Assignment.objects.filter(run=turns[-1]).values_list("continues", flat=True).first():
        turns.append(earlier)
    return turns


def requests_of(turn: Run, conversation: Conversation) -> QuerySet[Message]:
    said = conversation.messages.filter(run__in=turns_of(turn), role=Message.Role.USER)
    return said.exclude(source__startswith=SYSTEM).order_by("pk")


def mark_stopped(turn: Run, conversation: Conversation) -> None:
    """Mark the turn's requests, and the steers that it had read, as stopped."""
    read = Q(run=turn, role=Message.Role.STEER, position__isnull=False)
    stopped = conversation.messages.filter(Q(pk__in=requests_of(turn, conversation).values("pk")) | read)
    stopped.update(stopped=True)
    if first := stopped.aggregate(first=Min("position"))["first"]:
        _forget_summaries_from(first, conversation)


def _forget_summaries_from(position: int, conversation: Conversation) -> None:
    """Drop the summaries that describe the stopped request as open. A later turn writes them again."""
    for summary in Run.objects.live().filter(guard=conversation.guard, lane=f"summary:{conversation.pk}"):
        if summary.input["up_to"] >= position:
            lifecycle.abort(summary, "It was summarising a request that has been stopped.")
    if conversation.summaries.filter(covers_to__gte=position).delete()[0]:
        reach = conversation.summaries.aggregate(reach=Max("covers_to"))["reach"] or 0
        Conversation.objects.filter(pk=conversation.pk).update(summarized_to=reach)


def as_shown(messages: Sequence[Message]) -> list[Message]:
    """Reword stopped messages for a model. A request is hidden until the person speaks again."""
    if not any(map(attrgetter("stopped"), messages)):
        return list(messages)
    shown, has_spoken, hides_plans = [], False, is_latest_stopped(messages)
    for message in reversed(messages):
        if hides_plans and message.preamble:
            message = derived(message, "without plans", _without_plans)
        if message.stopped:
            message = derived(message, f"stopped {has_spoken}", partial(_as_stopped, has_spoken=has_spoken))
        else:
            has_spoken = has_spoken or message.is_request
        shown.append(message)
    return shown[::-1]


def _without_plans(message: Message) -> Message:
    preamble = [each for each in message.preamble if each[0] not in (GOAL, TODOS)]
    return message.reworded(message.text, preamble=preamble)


def _as_stopped(message: Message, has_spoken: bool) -> Message:
    if message.role == Message.Role.STEER:
        return message.reworded(f"{message.text}\n{STEER_NOTE}")
    if has_spoken:
        return message.reworded(f"{REQUEST_NOTE}\n{message.text}", images=message.images)
    return message.reworded(WITHHELD, files=[])


def is_latest_stopped(messages: Sequence[Message]) -> bool:
    """Whether anything has been stopped since the person last spoke."""
    for message in reversed(messages):
        if message.stopped or message.is_request:
            return message.stopped
    return False
