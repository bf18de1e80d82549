"""Erasing a run, a conversation or a user, with all that was said. What it cost stays in the totals."""

from __future__ import annotations

from typing import TYPE_CHECKING
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet

from agents.conversations.erasure import BATCH, delete_runs
from agents.models import Agent, Conversation, Message, Question, Rule, Skill
from jobs.accounting.totals import roll_up
from jobs.db.guard import locked
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.rights import may_act_as
from project.models import Channel, IdempotencyKey

if TYPE_CHECKING:
    from django.contrib.auth.models import User

# The kinds of run that only carry on what their cause said or did.
FOLLOWERS = ("action", "batch", "map_results", "notification", "reply", "summary", "webhook")


def erase_run(run: Run, by: User) -> None:
    """With its descendants and their transcripts."""
    spoken_in = Conversation.objects.filter(speakers__run=run)
    with locked(run.guard):
        batches = _erasable([run.pk], by)
        if shared := spoken_in.filter(is_chat=True).first() or spoken_in.exclude(task=None).first():
            raise Refused(f"What this run said is a part of the conversation {shared.pk}. Delete that.")
        _erase(batches)


def erase_conversation(conversation: Conversation, by: User) -> None:
    """With its turns and the jobs that it sent out. A run's transcript takes the run with it."""
    with locked(conversation.guard):
        batches = _erasable(list(conversation.runs().values_list("pk", flat=True)), by)
        conversation.delete()
        _erase(batches)


def erase_user(user: User) -> None:
    """With their tasks, conversations, runs, agents, skills and rules. No run of theirs may be live."""
    if channel := Channel.objects.filter(agent__owner=user).first():
        raise Refused(f"The channel {channel} uses one of {user}'s agents. Change that first.")
    runs = Run.objects.filter(principal=user)
    with transaction.atomic():
        _require_ended(runs)
        as_accounts = Run.objects.filter(task__owner=user).exclude(principal=user)
        Conversation.objects.filter(task__owner=user).delete()
        _erase(_erasable(list(as_accounts.filter(parent=None).values_list("pk", flat=True)), by=None))
        Task.objects.filter(owner=user).delete()
        _count(runs)
        Conversation.objects.filter(owner=user).delete()
        while batch := list(runs.values_list("pk", flat=True)[:BATCH]):
            delete_runs(batch)
        for model in (Agent, Skill, Rule):
            model.objects.filter(owner=user).delete()
        user.delete()


def _erasable(roots: list[UUID], by: User | None) -> list[list[UUID]]:
    """Return these runs and all that belongs to them, in batches, or refuse if anything still needs one."""
    batches, known = _batches(roots), set(roots)
    for batch in batches:  # which grows, a generation at a time
        belonging = Run.objects.filter(Q(parent__in=batch) | Q(cause__in=batch, kind__in=FOLLOWERS))
        known.update(found := [each for each in belonging.values_list("pk", flat=True) if each not in known])
        batches += _batches(found)
    drawn_on = {
        each for ids in Run.objects.live().values_list("budgets", flat=True).distinct() for each in ids
    }
    for batch in batches:
        runs = Run.objects.filter(pk__in=batch)
        for task in Task.objects.filter(runs__in=batch).distinct():
            if by and not may_act_as(by, task.owner):
                raise PermissionDenied(f"Only {task.owner} can delete a run of the task {task}.")
        if parent := next(iter(set(runs.values_list("parent", flat=True)) - known - {None}), None):
            raise Refused(f"It is a part of run {parent}, which holds its result. Delete that.")
        _require_unneeded(batch, drawn_on)
        _count(runs)
    return batches


def _require_unneeded(batch: list[UUID], drawn_on: set[str]) -> None:
    _require_ended(Run.objects.filter(Q(pk__in=batch) | Q(cause__in=batch)))
    if drawn_on & set(map(str, batch)) or Message.objects.filter(source_run__in=batch, position=None):
        raise Refused("Work that it has led to is still under way. Wait for that, or abort it.")
    if Question.objects.open().filter(run__in=batch).exists():
        raise Refused("It has left a proposal. Approve or refuse that first.")


def _erase(batches: list[list[UUID]]) -> None:
    for batch in reversed(batches):
        Conversation.objects.filter(speakers__run__in=batch, is_chat=False, task=None).delete()
        IdempotencyKey.objects.filter(answer__id__in=list(map(str, batch))).delete()
        delete_runs(batch)


def _batches(ids: list[UUID]) -> list[list[UUID]]:
    return [ids[start : start + BATCH] for start in range(0, len(ids), BATCH)]


def _require_ended(runs: QuerySet[Run]) -> None:
    if live := runs.unsettled().first():  # type: ignore[attr-defined]
        raise Refused(f"It is in use by run {live.pk}. Abort that, or wait for it to end.")


def _count(runs: QuerySet[Run]) -> None:
    while runs.filter(rolled_up=False).exclude(finished_at=None).exists():
        roll_up()
