"""Retrying an ended run: from the start or, if it was cut off, from where it stopped."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Max, QuerySet

from agents.conversations import inbox
from agents.conversations.forks import copy_of
from agents.conversations.goals import goal_of, set_for
from agents.conversations.stops import requests_of, turns_of
from agents.conversations.turns import latest, open_turn, send_out
from agents.conversations.workspaces import permitted
from agents.models import Assignment, Conversation, Message
from agents.models.message import notice
from agents.proposals import actions, plans
from jobs.db.guard import locked
from jobs.files.lookup import workspace_of
from jobs.kinds.maps.children import retry_item
from jobs.models import Run
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.rights import may_act_as
from jobs.runs import exposure
from jobs.starting import run_now
from jobs.worker import memos

# After these failures the work so far is still good, and starting afresh would repeat its side effects.
CUT_OFF = ("budget", "provider", "timeout", "lost", "not_configured", "forbidden", "error")
SAID = ("role", "text", "images", "files", "speaker", "source", "addresses", "links", "private")
CARRY_ON = "This run was cut off ({why}), and a person has asked you to carry on from here."
HOW = "Repeat nothing that is done. You may start again any job that was aborted with it."


def retry(run: Run, by: User, current: bool = False) -> Run:
    """Start a new run for the same task or conversation: with the same input, or the task's `current` one."""
    if current and not run.task:
        raise Refused("The run has no task, so it can only be retried as it was.")
    if not run.ended:
        raise Refused("The run has not ended. Abort it first.")
    if run.task and not may_act_as(by, run.task.owner):
        raise PermissionDenied(f"Only {run.task.owner} can start the task {run.task}.")
    if run.rehearses:
        raise Refused("This run is part of a rehearsal. Rehearse the task again.")
    if run.kind == "action":
        with locked(run.guard):
            again = actions.retry(run, str(by))
            plans.advance(run.guard)
            return Run.objects.get(pk=again.pk)
    permitted(by, workspace_of(run))
    assignment = Assignment.objects.filter(run=run).first() or Assignment()
    if run.attended and run.kind == "agent":
        if assignment.speaks_in is None:
            raise Refused("The turn's conversation has been deleted.")
        return _retry_turn(run, assignment.speaks_in)
    with locked(run.guard):
        again = retry_item(run, by) if run.map_id else _start_again(run, assignment.steers, current)
        if (again.kind, again.input) != (run.kind, run.input):
            return again
        if run.error:
            memos.carry_over(run, again)
        if assignment.speaks_in and run.error and run.error["code"] in CUT_OFF:
            _carry_on(run, again, assignment.speaks_in)
        return again


def _start_again(run: Run, steers: Conversation | None, current: bool) -> Run:
    links: dict[str, Any] = {
        "started_by": StartedBy.RETRY,
        "cause": run,
        "context": run.context,
        **run.labels,
    }
    if run.attended:  # such as a reply on a channel, which keeps to its chat's lane
        links |= {"attended": True, "guard": run.guard, "lane": run.lane}
    if run.task and current:
        return run_now(run.task, run.task.input_for_repeat(run), thread=run.thread, **links)
    if run.task and (run.task.kind, run.task.principal) == (run.kind, run.principal):
        return run_now(run.task, run.input, thread=run.thread, task_revision=run.task_revision, **links)
    return send_out(
        run.kind, run.input, steers=None if run.dry_run else steers, principal=run.principal, **links
    )


def _carry_on(old: Run, again: Run, source: Conversation) -> None:
    """Give the new run the old one's history. A task's thread is reused, and any other is copied."""
    if not source.messages.filter(run=old, role__in=[Message.Role.ASSISTANT, Message.Role.SCRIPT]).exists():
        return
    if again.thread and (again.behind or _since(old, source).exists()):
        return  # later runs have spoken there, and the model sees from the history what is done
    conversation = source if again.thread else _copy_for(again, old, source)
    goal = goal_of(old)
    place = {"speaks_in": conversation, "continues": old, "goal": goal and goal.model_dump()}
    Assignment.objects.update_or_create(place, run=again)
    again.update(
        new_state=old.new_state, silent=old.silent, admitted=True, precheck_digest=old.precheck_digest
    )
    exposure.expose(exposure.mark_of(source.pk), conversation.pk, again.pk)
    message = notice("retry", CARRY_ON.format(why=(old.error or {})["message"].rstrip(".")), HOW)
    message.run = again
    conversation.receive(message)


def _copy_for(again: Run, old: Run, source: Conversation) -> Conversation:
    same = ["agent_id", "workspace", "in_group", "overrides", "finished_todos", "created_at", *source.labels]
    place = {"is_chat": False, "guard": again.guard} | {name: getattr(source, name) for name in same}
    first_later = _since(old, source).first()
    before = first_later.position if first_later else None
    history = source.transcript().filter(position__lt=before) if before else source.transcript()
    return copy_of(source, list(history), before, run=again, **place)


def _since(run: Run, conversation: Conversation) -> QuerySet[Message]:
    """What people and later turns have said since the run's last message."""
    own = conversation.messages.filter(run__in=turns_of(run))
    later = conversation.transcript().filter(position__gt=own.aggregate(last=Max("position"))["last"] or 0)
    return later.exclude(role=Message.Role.STEER)


def _retry_turn(old: Run, conversation: Conversation) -> Run:
    """The latest turn carries on where it left off. An earlier one, or one that succeeded, is asked again."""
    with latest(conversation) as conversation:
        if conversation.live_turns():
            raise Refused("The conversation is busy. Retry when its turn has ended.")
        own, requests = (
            conversation.messages.filter(run__in=turns_of(old)),
            list(requests_of(old, conversation)),
        )
        last = own.order_by("position").last()
        is_open = last and not last.is_final and old.error and not _since(old, conversation).exists()
        if not (is_open or requests):
            raise Refused("No person's message began that turn, and the conversation has gone on since.")
        turn = open_turn(conversation, old.input["prompt"], started_by=StartedBy.RETRY, cause=old)
        if goal := goal_of(old):
            set_for(turn, goal)
        if is_open:
            Assignment.objects.filter(run=turn).update(continues=old)
            own.update(stopped=False)
            own.filter(role=Message.Role.STEER).update(run=turn)
        repeated = [Message(**{name: getattr(each, name) for name in SAID}) for each in requests]
        inbox.hand_to(turn, conversation, [] if is_open else repeated)
        return turn
