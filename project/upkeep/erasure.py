"""Erasing a run, a conversation, a subject or a user, with all that was said. Its cost stays in the totals.

The request's own transaction refuses it, or else records it and takes the first step. A small erasure ends
there. A large one goes on after the commit, a short transaction at a time, and housekeeping finishes one
whose process has died. A step keeps nothing in memory for the next: it asks the database what is left.
"""

from __future__ import annotations

import contextlib
import logging
import math
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete
from django.utils import timezone

from agents.conversations.erasure import delete_conversations, delete_files, delete_runs
from agents.models import Agent, Collection, Conversation, Memory, Message, Question, Rule, Skill
from jobs.accounting.totals import forget_subject, roll_up
from jobs.conf import conf
from jobs.db.guard import Busy, give_way, locked, locked_if_free, retry_if_busy
from jobs.models import MapItem, Run, SubjectCeiling, Task
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.registry import kinds_that
from jobs.rights import may_act_as
from jobs.runs import lifecycle
from project.models import Channel, Erasure, IdempotencyKey

if TYPE_CHECKING:
    from django.contrib.auth.models import User

logger = logging.getLogger(__name__)

SHAREABLE = (Agent, Skill, Rule, Collection)  # agents first, since they may list collections
CHUNK = 200  # the runs or conversations that one step deletes
SMALL_ROWS = 50  # the messages, memories or map's items that take as long to delete as one of those
IDS_A_QUERY = 500
ABANDONED_AFTER = timedelta(minutes=1)

# Deletes a little at a time, and yields how much that was, counted in runs.
Deletions = Iterator[float]


def erase_run(run: Run, by: User) -> None:
    """With its descendants and their transcripts."""
    spoken_in = Conversation.objects.filter(speakers__run=run)
    erasure = Erasure(runs=[str(run.pk)])
    with _begun(erasure, run.guard):
        _require_erasable(Run.objects.filter(pk=run.pk), by)
        if shared := spoken_in.filter(is_chat=True).first() or spoken_in.exclude(task=None).first():
            raise Refused(f"What this run said is a part of the conversation {shared.pk}. Delete that.")


def erase_conversation(conversation: Conversation, by: User) -> None:
    """With its turns and the jobs that it sent out. A run's transcript takes the run with it."""
    erasure = Erasure(folders=[str(conversation.workspace)])
    with _begun(erasure, conversation.guard):
        spoken = Run.objects.filter(guard=conversation.guard, kind="transcription")
        runs = conversation.runs() | spoken.filter(input__conversation=str(conversation.pk))
        _require_erasable(runs, by)
        erasure.runs = [str(each) for each in runs.values_list("pk", flat=True)]
        conversation.delete()


def erase_user(user: User) -> None:
    """With their tasks, conversations, runs, agents, skills, rules and collections. No run may be live."""
    erasure, tasks = Erasure(user_id=user.pk), Task.objects.filter(owner=user)
    with _begun(erasure, erasure.pk):
        _require_unreferenced(user)
        _require_ended(Run.objects.filter(principal=user))
        _require_erasable(_runs_as_accounts(user), by=None)
        # So that nothing new begins while the rest is deleted.
        tasks.update(enabled=False, next_run_at=None)
        user._meta.default_manager.filter(pk=user.pk).update(is_active=False)  # type: ignore[union-attr]


def erase_subject(user: User, subject: str) -> bool:
    """Stop the subject's work and, once it has stopped, delete everything. Return whether that is done."""
    if not subject:  # or the record would stand for the whole user
        raise Refused("Name the subject to erase.")
    runs = Run.objects.filter(principal=user, subject=subject).exclude(subject="")
    for run in runs.live().order_by("-created_at"):
        retry_if_busy(lifecycle.stop, run, lifecycle.ORPHANED)  # whose steer wakes nobody
    if runs.unsettled().exists():
        return False
    erasure = Erasure.objects.filter(user=user, subject=subject).first() or Erasure(
        user=user, subject=subject
    )
    with contextlib.suppress(Refused):  # more of its work has begun meanwhile
        erasure.save()
        _finish(erasure)
    return not runs.exists()


def finish_abandoned(until: float) -> None:
    """Carry on the erasures that nobody is working on, until this time on the monotonic clock."""
    for erasure in Erasure.objects.filter(stepped_at__lt=timezone.now() - ABANDONED_AFTER):
        try:
            _finish(erasure, until)
        except Refused as refusal:
            logger.warning("The %s has to wait: %s", erasure, refusal)
        except Exception:  # one that is stuck must not hold up the others
            logger.exception("Could not carry on the %s", erasure)


# Refusing


def _require_unreferenced(user: User) -> None:
    """Refuse now for whatever would stop the last step, which deletes the tasks, the agents and the user."""
    if channel := Channel.objects.filter(agent__owner=user).first():
        raise Refused(f"The channel {channel} uses one of {user}'s agents. Change that first.")
    if conf.stand_alone:
        from jobs.tasks.periodic import rows_starting  # a host need not have django-celery-beat

        if row := rows_starting(Task.objects.filter(owner=user)).first():
            raise Refused(f"The periodic task {row.name} starts one of {user}'s tasks. Change that first.")
    relation: Any
    for relation in get_candidate_relations_to_delete(user._meta):  # type: ignore[arg-type]
        model, field = relation.related_model, relation.field
        if relation.on_delete is not models.PROTECT or model in (Run, Conversation, Task, *SHAREABLE):
            continue
        if rows := set(model._base_manager.filter(**{field.name: user})[:1]):
            raise models.ProtectedError(f"{field} still refers to {user}.", rows)


def _require_erasable(roots: QuerySet[Run], by: User | None) -> None:
    """Refuse if anything still needs one of these runs, or a run that belongs to them.

    It searches upwards from the work in hand, since a map may have a million ended children.
    """
    for task in Task.objects.filter(pk__in=roots.values("task")):
        if by and not may_act_as(by, task.owner):
            raise PermissionDenied(f"Only {task.owner} can delete a run of the task {task}.")
    parents = set(roots.exclude(parent=None).values_list("parent", flat=True))
    if outside := parents - _belonging_to(roots, parents):
        raise Refused(f"It is a part of run {outside.pop()}, which holds its result. Delete that.")
    unsettled = dict(Run.objects.unsettled().values_list("pk", "cause"))
    if busy := _belonging_to(roots, [*unsettled, *unsettled.values()]):
        raise _in_use(next(run for run, cause in unsettled.items() if run in busy or cause in busy))
    budgets = Run.objects.live().values_list("budgets", flat=True).distinct()
    unread = Message.objects.filter(position=None).values_list("source_run", flat=True)
    if _belonging_to(roots, [*(UUID(each) for ids in budgets for each in ids), *unread]):
        raise Refused("Work that it has led to is still under way. Wait for that, or abort it.")
    if _belonging_to(roots, Question.objects.open().values_list("run", flat=True)):
        raise Refused("It has left a proposal. Approve or refuse that first.")


def _belonging_to(roots: QuerySet[Run], ids: Iterable[UUID | None]) -> set[UUID]:
    """Return those of the ids that are roots, or the descendants or followers of one."""
    wanted, found = [*{each for each in ids if each}], set[UUID]()
    for chunk in (wanted[start : start + IDS_A_QUERY] for start in range(0, len(wanted), IDS_A_QUERY)):
        found.update(roots.filter(pk__in=chunk).values_list("pk", flat=True))
        links = Run.objects.filter(pk__in=set(chunk) - found).annotate(follows=_follows())
        above = {
            run: {parent, cause if follows else None}
            for run, parent, cause, follows in links.values_list("pk", "parent", "cause", "follows")
        }
        inside = _belonging_to(roots, set().union(*above.values()))
        found.update(run for run, origins in above.items() if origins & inside)
    return found


def _follows() -> Q:
    """Whether a run goes with its cause. One that a trigger started belongs to its own task."""
    return Q(task=None) & (Q(started_by=StartedBy.CAUSE) | Q(kind__in=kinds_that(lambda job: job.internal)))


def _require_ended(runs: QuerySet[Run]) -> None:
    if live := runs.unsettled().first():  # type: ignore[attr-defined]
        raise _in_use(live.pk)


def _in_use(run_id: UUID) -> Refused:
    return Refused(f"It is in use by run {run_id}. Abort that, or wait for it to end.")


# Stepping


@contextlib.contextmanager
def _begun(erasure: Erasure, guard: UUID) -> Iterator[None]:
    """Unless the block refuses, take the first step in its transaction, and the others after the commit."""
    with locked(guard):
        yield
        _step(erasure)
    transaction.on_commit(partial(_finish, erasure))


def _finish(erasure: Erasure, until: float = math.inf) -> None:
    while time.monotonic() < until and retry_if_busy(_next_step, erasure.pk):
        give_way()


def _next_step(erasure_id: UUID) -> bool:
    """Return whether there is more to do. The record outlasts the files, in case this process dies first."""
    stored = Erasure.objects.filter(pk=erasure_id)
    delete_files(folders := _folders_of(stored.first()))
    with locked(erasure_id):
        if (erasure := stored.first()) is None:
            return False
        if _folders_of(erasure) == folders:  # or else another process has taken a step meanwhile
            erasure.folders = []
        if not (is_left := _step(erasure)) and not erasure.folders:
            erasure.delete()
            return False
    return is_left or _next_step(erasure_id)


def _folders_of(erasure: Erasure | None) -> list[UUID]:
    return [UUID(each) for each in erasure.folders] if erasure else []


def _step(erasure: Erasure) -> bool:
    """Delete about one batch, and return whether more may be left. The caller has opened a transaction."""
    deleted = 0.0
    for amount in _deletions(erasure):
        if (deleted := deleted + amount) >= CHUNK:
            break
    erasure.save()
    return deleted >= CHUNK


# Deleting


def _deletions(erasure: Erasure) -> Deletions:
    while erasure.runs:
        yield from _trees(erasure, Run.objects.filter(pk__in=erasure.runs[-CHUNK:]))
        del erasure.runs[-CHUNK:]
    if erasure.user and erasure.subject:
        yield from _subject(erasure, erasure.user, erasure.subject)
    elif erasure.user:
        yield from _user(erasure, erasure.user)


def _subject(erasure: Erasure, user: User, subject: str) -> Deletions:
    yield from _small_rows(Memory.objects.filter(owner=user, subject=subject))
    own = Conversation.objects.filter(owner=user, subject=subject).exclude(subject="")
    yield from _conversations(erasure, own.order_by("-created_at"))
    yield from _newest_first(erasure, Run.objects.filter(principal=user, subject=subject).exclude(subject=""))
    forget_subject(user.pk, subject)
    SubjectCeiling.objects.filter(owner=user, subject=subject).delete()


def _user(erasure: Erasure, user: User) -> Deletions:
    tasks = Task.objects.filter(owner=user)
    yield from _small_rows(Memory.objects.filter(owner=user))
    yield from _conversations(erasure, Conversation.objects.filter(task__in=tasks))
    yield from _conversations(erasure, Conversation.objects.filter(owner=user))
    yield from _newest_first(erasure, Run.objects.filter(principal=user))
    yield from _trees(erasure, _runs_as_accounts(user))
    while chunk := list(tasks.values_list("pk", flat=True)[:CHUNK]):
        erasure.folders += map(str, chunk)
        Task.objects.filter(pk__in=chunk).delete()
        yield len(chunk)
    erasure.folders += map(str, Collection.objects.filter(owner=user).values_list("pk", flat=True))
    for model in SHAREABLE:
        model.objects.filter(owner=user).delete()
    erasure.user = None
    user.delete()


def _runs_as_accounts(user: User) -> QuerySet[Run]:
    return Run.objects.filter(task__in=Task.objects.filter(owner=user)).exclude(principal=user)


def _newest_first(erasure: Erasure, runs: QuerySet[Run]) -> Deletions:
    """So that a map goes after its children, which would otherwise all be unlinked in one step."""
    while chunk := list(runs.order_by("-created_at").values_list("pk", flat=True)[:CHUNK]):
        yield from _runs(erasure, chunk)


def _trees(erasure: Erasure, roots: QuerySet[Run]) -> Deletions:
    """Delete the runs and all that belongs to them, from the leaves up."""
    while chunk := list(roots.values_list("pk", flat=True)[:CHUNK]):
        while below := _just_below(chunk):
            chunk = below
        transcripts = Conversation.objects.filter(speakers__run__in=chunk).values_list(
            "pk", "is_chat", "task"
        )
        own = [pk for pk, is_chat, task in transcripts if not (is_chat or task)]
        yield from _conversations(erasure, Conversation.objects.filter(pk__in=own))
        IdempotencyKey.objects.filter(answer__id__in=list(map(str, chunk))).delete()
        yield from _runs(erasure, chunk)


def _just_below(chunk: list[UUID]) -> list[UUID]:
    if children := list(Run.objects.filter(parent__in=chunk).values_list("pk", flat=True)[:CHUNK]):
        return children
    return list(Run.objects.filter(_follows(), cause__in=chunk).values_list("pk", flat=True)[:CHUNK])


def _runs(erasure: Erasure, chunk: list[UUID]) -> Deletions:
    runs = Run.objects.filter(pk__in=chunk)
    _require_ended(runs)
    while not all(runs.values_list("rolled_up", flat=True)):  # so that what they have cost stays counted
        yield 0 if roll_up(chunks=1) else CHUNK
    yield from _small_rows(MapItem.objects.filter(map__in=chunk))
    erasure.folders += map(str, chunk)
    delete_runs(chunk)
    yield len(chunk)


def _conversations(erasure: Erasure, conversations: QuerySet[Conversation]) -> Deletions:
    while chunk := list(conversations.only("guard", "workspace")[:CHUNK]):
        with locked_if_free(guards := [*{each.guard for each in chunk}]) as held:  # until the step ends
            if busy := set(guards) - set(held):
                raise Busy(busy.pop())
        for role in ("speaks_in", "steers"):
            _require_ended(Run.objects.filter(**{f"assignment__{role}__in": chunk}))
        yield from _small_rows(Message.objects.filter(conversation__in=chunk))
        erasure.folders += {str(each.workspace) for each in chunk}
        delete_conversations(chunk)
        yield len(chunk)


def _small_rows(rows: QuerySet[Any]) -> Deletions:
    while count := rows.model.objects.filter(pk__in=rows.values("pk")[: CHUNK * SMALL_ROWS]).delete()[0]:
        yield count / SMALL_ROWS
