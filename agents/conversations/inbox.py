"""How what arrives in a conversation finds a turn to read it. All of this happens under the guard."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from agents.conversations.exposure import expose
from agents.models import Assignment, Conversation, Message
from agents.tools.calls import OpenCall, open_calls
from jobs.accounting import budgets
from jobs.broker import dispatch
from jobs.db import functions, guard
from jobs.db.rows import by_column, row_of
from jobs.live import updates
from jobs.models import Run
from jobs.models.event import Last
from jobs.models.run import StartedBy
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import new_run

MAX_WAKES = 20


def reader(conversation: Conversation) -> Run | None:
    """The turn that will next look in the inbox."""
    return next((turn for turn in conversation.live_turns() if not turn.stop), None)


def start_turn(conversation: Conversation, prompt: str = "", **links: Any) -> Run:
    turn = _new_turn(
        conversation, {**conversation.overrides, "agent": str(conversation.agent), "prompt": prompt}, **links
    )
    Assignment.objects.create(run=lifecycle.enqueue(turn), speaks_in=conversation)
    return turn


def start_if_idle(conversation: Conversation, message: Message, prompt: str = "", **links: Any) -> bool:
    """In one round trip, give an idle chat a turn with this message. Return False if that was not done.

    A user with no other turn on its way is within any share, so theirs is published without a count.
    """
    if not functions.are_installed():
        return False
    turn = _new_turn(
        conversation, {"prompt": prompt}, celery_id=uuid4(), published_at=timezone.now(), **links
    )
    if turn.restored_at:  # it may not be published until the release
        return False
    message.make_storable()
    place = {"conversation_id": conversation.pk, "run_id": turn.pk}
    given = guard.as_json(turn.guard) | {"max_wakes": MAX_WAKES}
    stored = functions.call("agents_start_turn", given, by_column(Run, row_of(turn)), row_of(message) | place)
    if not stored:
        return False
    message.pk, message.position, turn.input = stored["id"], stored["position"], stored["input"]
    message.conversation, message.run = conversation, turn
    if stored["is_published"]:
        dispatch.send(turn)
    else:
        dispatch.publish(turn.principal_id, attended=True)
    transaction.on_commit(partial(updates.nudge, turn.guard))
    return True


def _new_turn(conversation: Conversation, input: dict[str, Any], **fields: Any) -> Run:
    fields |= {"guard": conversation.guard, "lane": conversation.lane or f"conversation:{conversation.pk}"}
    fields |= {"subject": conversation.subject, "metadata": conversation.metadata}
    return new_run("agent", input, principal_id=conversation.owner_id, attended=True, **fields)


def steer(conversation: Conversation, message: Message, job: Run) -> None:
    """`deliver`, for the one steer of a job that has just ended."""
    may_wake = conversation.is_chat and not message.quiet and not budgets.spent(job)
    if may_wake and start_if_idle(conversation, message, started_by=StartedBy.STEER, cause=job):
        _pass_mark(message, conversation)
    else:
        deliver(conversation, [message], cause=job)


def deliver(conversation: Conversation, messages: Sequence[Message], cause: Run) -> None:
    """Give messages to the live turn or, if there is none and they may, wake the chat with them."""
    turn = reader(conversation)
    if turn is None and not all(message.quiet for message in messages):
        # A person's message opens a budget of its own. A steer's turn draws on those of its job.
        is_asked = any(each.role == Message.Role.USER and not each.quiet for each in messages)
        if (is_asked or not budgets.spent(cause)) and _count_wake(conversation):
            started_by = StartedBy.PERSON if is_asked else StartedBy.STEER
            turn = start_turn(conversation, started_by=started_by, cause=cause)
    hand_to(turn, conversation, messages)


def _count_wake(conversation: Conversation) -> bool:
    may_wake = Conversation.objects.filter(
        pk=conversation.pk, is_chat=True, agent__isnull=False, wakes__lt=MAX_WAKES
    )
    return bool(may_wake.update(wakes=F("wakes") + 1))


def hand_to(turn: Run | None, conversation: Conversation, messages: Sequence[Message]) -> None:
    """Append at once if no turn is writing. Otherwise the messages wait, to go in between two steps."""
    first = next(iter(conversation.live_turns()), None)
    for message in messages:
        message.run = turn or first
        conversation.receive(message)
        _pass_mark(message, conversation)
    if first is None or (first == turn and not (first.started_at or first.behind)):
        close_calls(conversation)
        take_in(conversation, turn)
    elif turn and not all(message.quiet for message in messages):
        lifecycle.wake(turn)


def take_in(conversation: Conversation, turn: Run | None) -> list[Message]:
    messages = [conversation.append(message) for message in conversation.unread_by(turn)]
    for message in messages:
        if turn:
            _record_reading(turn, message)
    return messages


def _record_reading(turn: Run, message: Message) -> None:
    cause = Last(message.source_run_id) if message.source_run_id else None
    turn.record("message", cause, role=message.role, message=message.pk)


def _pass_mark(message: Message, conversation: Conversation) -> None:
    if message.source_run:
        expose(conversation, message.run_id, exposure.mark_of_runs([message.source_run]))


def file_stopped(conversation: Conversation) -> None:
    """Move stopped messages from the inbox to the transcript, unless a turn is writing there."""
    stopped = list(conversation.inbox().filter(stopped=True))
    if stopped and not any(turn.started_at for turn in conversation.live_turns()):
        close_calls(conversation)
        for message in stopped:
            conversation.append(message)


def close_calls(conversation: Conversation) -> None:
    """Answer the calls of a turn that has ended, since nothing may come between a call and its result."""
    for pending in unanswered_calls(conversation):
        pending.close(conversation)


def unanswered_calls(conversation: Conversation) -> list[OpenCall]:
    """A script's call comes first, since the result of its `run_script` tells what became of it."""
    transcript = conversation.transcript()
    without_results = transcript.exclude(role=Message.Role.TOOL)
    position, calls, role = without_results.values_list("position", "calls", "role").last() or (0, [], "")
    later = transcript.filter(position__gte=position)
    found = open_calls(list(later)) if calls else []
    if role == Message.Role.SCRIPT:
        said = transcript.exclude(role=role)
        reply = said.exclude(role=Message.Role.TOOL).values_list("position", flat=True).last() or 0
        found += open_calls(list(said.filter(position__gte=reply)))
    return found
