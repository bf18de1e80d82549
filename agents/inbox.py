"""How what arrives in a conversation finds a turn to read it. All of this happens under the guard."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F

from agents.models import Assignment, Conversation, Message
from agents.tools.calls import open_calls
from jobs import budgets, lifecycle
from jobs.models import Event, Run

MAX_WAKES = 20


def reader(conversation: Conversation) -> Run | None:
    """The turn that will next look in the inbox."""
    return next((turn for turn in conversation.live_turns() if not turn.stop), None)


def start_turn(conversation: Conversation, prompt: str = "", **links: Any) -> Run:
    turn = Run(
        kind="agent",
        input={"agent": str(conversation.agent or ""), "prompt": prompt},
        principal_id=conversation.owner_id,
        attended=True,
        guard=conversation.guard,
        lane=conversation.lane or f"conversation:{conversation.pk}",
        **links,
    )
    Assignment.objects.create(run=lifecycle.enqueue(turn), speaks_in=conversation)
    return turn


def deliver(conversation: Conversation, messages: Sequence[Message], cause: Run) -> None:
    """Give messages to the live turn or, if there is none and they may, wake the chat with them."""
    turn = reader(conversation)
    if turn is None and not all(message.quiet for message in messages):
        # A person's message opens a budget of its own. A steer's turn draws on those of its job.
        job = None if any(each.role == Message.Role.USER and not each.quiet for each in messages) else cause
        wakeable = Conversation.objects.filter(is_chat=True, agent__isnull=False, wakes__lt=MAX_WAKES)
        if not (job and budgets.spent(job)) and wakeable.filter(pk=conversation.pk).update(
            wakes=F("wakes") + 1
        ):
            turn = start_turn(conversation, cause=cause, budgets=job.budgets if job else [])
    hand_to(turn, conversation, messages)


def hand_to(turn: Run | None, conversation: Conversation, messages: Sequence[Message]) -> None:
    """Append at once if no turn is writing. Otherwise the messages wait, to go in between two steps."""
    first = next(iter(conversation.live_turns()), None)
    for message in messages:
        message.conversation, message.run = conversation, turn or first
        message.save()
    if first is None or (first == turn and not (first.started_at or first.behind)):
        close_calls(conversation)
        take_in(conversation, turn)
    elif turn and not all(message.quiet for message in messages):
        lifecycle.wake(turn)


def take_in(conversation: Conversation, turn: Run | None) -> list[Message]:
    messages = [conversation.append(message) for message in conversation.inbox().filter(run=turn)]
    for message in messages:
        if turn:
            causes = Event.objects.filter(run=message.source_run_id) if message.source_run_id else None
            turn.record("message", causes, role=message.role, message=message.pk)
    return messages


def close_calls(conversation: Conversation) -> None:
    """Answer the calls of a turn that has ended, since nothing may come between a call and its result."""
    last = conversation.transcript().exclude(role=Message.Role.TOOL).last()
    if last and last.calls:
        for pending in open_calls(list(conversation.transcript().filter(position__gte=last.position))):
            pending.close(conversation)
