"""Starting work that concerns a conversation: a person's message, or a job that will steer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from agents import catalog
from agents.conversations import inbox, questions
from agents.conversations.goals import Goal, set_for
from agents.models import Assignment, Conversation, Message, Question
from agents.models.question import QuestionQuerySet
from jobs.db.guard import locked
from jobs.kinds.notices import link_to_question
from jobs.models import Run
from jobs.outcomes import ABORTED, Refused
from jobs.runs import exposure, lifecycle
from jobs.runs.exposure import Mark
from jobs.schemas import MAX_UNREAD
from jobs.starting import require_room, start
from jobs.text.addresses import addresses_in

WhenBusy = Literal["steer", "queue", "interrupt", "reject"]

# A message never approves a call. One that begins like this is not meant to refuse it either.
ASSENT = re.compile(
    r"[\s\"'*]{0,9}(?:please[ ,]{1,3})?(?:[👍✅👌]|はい|好的|可以"
    r"|(?:y|yes|yeah|yep|yup|ok|okay|alright|all right|sure|fine|of course|approved?|i approve|agreed"
    r"|confirm(?:ed)?|allow(?:ed)?|proceed|go ahead|go on|go for it|do it|do[.!]?$|send it|lgtm"
    r"|(?:looks|sounds|that.s|that is) (?:good|fine|right)|ja|oui|sí|sì|sim|да)\b)",
    re.IGNORECASE,
)
NO_APPROVAL = "A message cannot approve a call. Press Approve, or Refuse and say what to change:"


def say(
    conversation: Conversation,
    text: str,
    when_busy: WhenBusy = "steer",
    goal: Goal | None = None,
    mark: Mark | None = None,
    **fields: Any,
) -> Message:
    """Store a person's message, with these further fields. Its `run` is the one that will read it.

    `mark` is for one that comes with a stranger's text.
    """
    message = Message(
        role=Message.Role.USER, text=text, **{"addresses": addresses_in(text, bare=True)} | fields
    )
    message.private = bool(message.images or message.files)
    if not (goal or mark) and inbox.start_if_idle(conversation, message, text):
        return message
    with latest(conversation) as conversation:
        busy = inbox.reader(conversation)
        if busy and when_busy == "reject":
            raise Refused(f"The conversation is busy with run {busy.pk}.")
        turn = busy if busy and when_busy == "steer" else open_turn(conversation, text)
        if busy and when_busy == "interrupt":
            lifecycle.stop(busy, {"code": ABORTED, "message": "Interrupted by a new message."})
        if goal:
            set_for(turn, goal)
        Conversation.objects.filter(pk=conversation.pk).update(wakes=0)
        exposure.expose(mark, conversation.pk, turn.pk)
        _tell(turn, conversation, message)
        return message


def open_turn(conversation: Conversation, prompt: str, **links: Any) -> Run:
    if any(not turn.attended for turn in conversation.live_turns()):
        raise Refused("A background run is using this conversation. A message can only join it, as a steer.")
    if conversation.agent_id is None:
        raise Refused("This conversation has no agent: it was a sub-agent's, or its agent has been deleted.")
    require_room(conversation.owner_id, attended=True)
    if not conversation.is_chat:
        Conversation.objects.filter(pk=conversation.pk).update(is_chat=True)
    return inbox.start_turn(conversation, prompt, **links)


def send_out(
    kind: str,
    input: object,
    *,
    steers: Conversation | None,
    principal: User,
    **links: Any,
) -> Run:
    """Start a job whose outcome will steer the conversation."""
    if steers is None:
        return start(kind, input, principal=principal, **links)
    if links.get("dry_run"):
        raise ValidationError({"dry_run": "A dry run cannot steer a conversation, or work in its files."})
    if links.get("subject", "") not in ("", steers.subject):
        raise ValidationError({"subject": "A run that steers a conversation has that one's subject."})
    with latest(steers):
        run = start(
            kind, input, principal=principal, guard=steers.guard, **links | {"subject": steers.subject}
        )
        # With its parent's key, `start` may have returned a job that has its assignment already.
        Assignment.objects.bulk_create([Assignment(run=run, steers=steers)], ignore_conflicts=True)
        return run


def follow_up(run: Run, text: str, mark: Mark | None = None, **fields: Any) -> None:
    """A message for a run that is under way, which it reads between two steps. `mark` is its writer's."""
    if not catalog.takes_messages(run.kind):
        raise Refused(f"A {run.kind} job reads no messages.")
    with locked(run.guard):
        if not Run.objects.live().filter(pk=run.pk, stop__isnull=True).exists():
            raise Refused("The run has ended, or is stopping.")
        assignment, _ = Assignment.objects.get_or_create(run=run)
        exposure.expose(mark, run.pk, assignment.speaks_in_id)
        fields["addresses"] = [] if mark else addresses_in(text, bare=True)
        if assignment.speaks_in:
            _tell(run, assignment.speaks_in, Message(role=Message.Role.USER, text=text, **fields))
        else:
            _require_few_unread(len(assignment.follow_ups))
            assignment.follow_ups.append({"text": text, **fields})
            assignment.save()


def _tell(turn: Run, conversation: Conversation, message: Message) -> None:
    if turn.started_at or turn.behind:  # or the message goes into the transcript at once
        _require_few_unread(conversation.inbox().filter(role=Message.Role.USER, run=turn).count())
    awaited = Question.objects.open().filter(run=turn).exclude(kind=Question.Kind.PROPOSAL)
    if turn.started_at and (approval := approval_met_with_yes(awaited, message.text)):
        raise Refused(f"{NO_APPROVAL} {link_to_question(approval.pk)}")
    for question in awaited if turn.started_at else ():
        questions.answer(question, message.speaker or str(conversation.owner), message.text)
    inbox.hand_to(turn, conversation, [message])


def approval_met_with_yes(asked: QuestionQuerySet, text: str) -> Question | None:
    """The open approval among these, if the text is meant to approve it."""
    return asked.open().filter(kind=Question.Kind.APPROVAL).first() if ASSENT.match(text) else None


def _require_few_unread(count: int) -> None:
    if count >= MAX_UNREAD:
        raise Refused(f"{MAX_UNREAD} messages are waiting to be read, which is the most. Send it later.")


@contextmanager
def latest(conversation: Conversation) -> Iterator[Conversation]:
    with locked(conversation.guard):
        if not (found := Conversation.objects.filter(pk=conversation.pk)):
            raise Refused("The conversation has been deleted.")
        yield found[0]
