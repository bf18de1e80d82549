"""What the end of a run means for conversations: a job steers one, and a turn leaves one in order."""

from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.dispatch import receiver

from agents.catalog import TOOLS
from agents.conversations import held_up, inbox, stops
from agents.conversations.steer_text import steer_of
from agents.models import Assignment, Conversation, Message
from jobs.db.statements import prepared
from jobs.models import Run
from jobs.runs import lifecycle
from jobs.signals import OnlyIf, concerning, run_finished

_unread = Exists(Message.objects.filter(conversation=OuterRef("speaks_in"), position=None))
_in_need = Assignment.objects.filter(Q(steers__isnull=False) | _unread, run=OuterRef("pk"))
HAS_NEWS = OnlyIf(Q(error__isnull=False) | Exists(_in_need))


@prepared
def _assignment(run: Any) -> QuerySet[Assignment]:
    return Assignment.objects.filter(run=run)


def _has_unread(run: Run) -> bool:
    return Assignment.objects.filter(_unread, run=run).exists()


@receiver(run_finished, dispatch_uid="nightcrew.tell_conversations")
@concerning(lambda run: HAS_NEWS)
def tell_conversations(run: Run, **_: Any) -> None:
    for assignment in _assignment(run.pk).run():
        if assignment.speaks_in_id and (run.status != Run.Status.SUCCEEDED or _has_unread(run)):
            _leave_in_order(run, Conversation.objects.get(pk=assignment.speaks_in_id))
        if assignment.steers_id:
            _steer(run, assignment, assignment.steers_id)


def _steer(run: Run, assignment: Assignment, conversation_id: UUID) -> None:
    if assignment.awaited and _wakes_its_caller(run):
        return
    conversation = Conversation.objects.get(pk=conversation_id)
    if assignment.sent_by_reply is not None and run.parent:
        steer_with_delegates(run.parent, conversation)
    else:
        inbox.steer(conversation, steer := steer_of(run, conversation), run)
        held_up.pass_on_if_held_up(run, steer, conversation)


def _leave_in_order(turn: Run, conversation: Conversation) -> None:
    if turn.status == Run.Status.SUCCEEDED:
        _pass_on_inbox(turn, conversation)
        return
    # It may have ended amid the calls of a reply.
    for pending in inbox.unanswered_calls(conversation):
        if pending.reply.run_id == turn.pk and pending.stage() == "new":
            tool = TOOLS.get(pending.call["tool"])
            turn.add_event(pending.call_event(tool.effect if tool else None, refused=True))
    _pass_on_inbox(turn, conversation)
    steer_with_delegates(turn, conversation)


def steer_with_delegates(parent: Run, conversation: Conversation) -> None:
    """Deliver the outcomes of one reply's delegates together, once all have been sent and have ended."""
    unheard = parent.children.filter(assignment__sent_by_reply__isnull=False, steer=None).select_related(
        "assignment"
    )
    for position, group in groupby(
        unheard.order_by("created_at"), lambda each: each.assignment.sent_by_reply
    ):
        siblings = list(group)
        if all(each.ended for each in siblings) and (parent.ended or _is_answered(conversation, position)):
            steers = [steer_of(each, conversation) for each in siblings]
            is_stopped = any(each.quiet for each in steers) or _was_cut_off(parent)
            for steer in steers:
                steer.quiet = is_stopped
            inbox.deliver(
                conversation,
                steers,
                cause=max(siblings, key=lambda each: each.finished_at or each.created_at),
            )
            for each, steer in zip(siblings, steers, strict=True):
                held_up.pass_on_if_held_up(each, steer, conversation)


def _is_answered(conversation: Conversation, position: int | None) -> bool:
    reply = conversation.messages.get(position=position)
    return conversation.messages.filter(position=(position or 0) + len(reply.calls)).exists()


def _was_cut_off(parent: Run) -> bool:
    """Whether the parent was aborted and no child ended after it. A later one is worth waking the chat."""
    later = parent.children.filter(finished_at__gt=parent.finished_at or parent.created_at)
    return parent.status == Run.Status.ABORTED and not later.exists()


def _wakes_its_caller(run: Run) -> bool:
    """Wake the turn that awaits this job. If that has ended, return False: the job steers instead."""
    if run.parent_id and lifecycle.wake(Run(pk=run.parent_id, guard=run.guard)):
        return True
    Assignment.objects.filter(run=run).update(awaited=False)
    return False


def _pass_on_inbox(turn: Run, conversation: Conversation) -> None:
    """Pass the messages that a turn never read to another turn, unless they were stopped along with it."""
    if turn.status == Run.Status.ABORTED:
        stops.mark_stopped(turn, conversation)
    inbox.file_stopped(conversation)
    unread = [message for message in conversation.unread_by(turn) if not message.stopped]
    if not unread and turn.status == Run.Status.SUCCEEDED:
        return
    for message in unread if turn.status == Run.Status.ABORTED else ():
        message.quiet |= message.source_run is None or message.source_run.parent_id == turn.pk
    inbox.deliver(conversation, unread, cause=turn)
