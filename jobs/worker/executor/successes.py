"""Ending a run that has simply succeeded: in one round trip, or together with its map's other children."""

import asyncio
import logging
from functools import cache, partial, reduce
from operator import or_
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import BooleanField, ExpressionWrapper, OuterRef, Q, Subquery

from jobs.broker import dispatch
from jobs.db.guard import locked
from jobs.db.statements import Among, Prepared, prepared
from jobs.models import Event, Run
from jobs.runs import commit, lifecycle, traces
from jobs.runs.commit import Answer, Claim
from jobs.runs.lifecycle import Success
from jobs.signals import OnlyIf, Together, concerns_of
from jobs.worker.attempt import Attempt
from jobs.worker.database import in_thread, persistently, turn_at

logger = logging.getLogger(__name__)

MOST_TOGETHER = 200


async def succeed(attempt: Attempt, result: dict[str, Any]) -> Run | None:
    """Return the ended run. With None nothing was stored, and the ending is left to `lifecycle.finish`."""
    if not (success := Success.of(attempt.run, result)):
        return None
    concerns = concerns_of(success.run)
    conditions = tuple(each for each in concerns if isinstance(each, OnlyIf))
    together = tuple(each for each in concerns if isinstance(each, Together))
    if len(conditions) + len(together) < len(concerns):
        return None
    if together:
        answer = await attempt.transact(
            partial(_join, Group(attempt.run.guard, conditions, together), success)
        )
        frees_place = True
    else:
        answer, (frees_place,) = await attempt.commit(
            success.changes(_unless(conditions)), dispatch.held_back()
        )
    if answer.is_stored and frees_place:
        dispatch.publish_now(attempt.run.principal_id, attempt.run.attended)
    return success.run if answer.is_stored else None


def _has_work(conditions: tuple[OnlyIf, ...]) -> Q:
    return reduce(or_, (Q(each.condition) for each in conditions), lifecycle.NEEDS_CARE)


@cache
def _unless(conditions: tuple[OnlyIf, ...]) -> Prepared[Any]:
    return prepared(lambda run: Run.objects.filter(_has_work(conditions), pk=run).values_list("pk"))


@cache
def _checks(conditions: tuple[OnlyIf, ...]) -> Prepared[Any]:
    has_work = ExpressionWrapper(_has_work(conditions), BooleanField())
    last_event = Subquery(Event.objects.filter(run=OuterRef("pk")).order_by("-run", "-id").values("id")[:1])
    return prepared(
        lambda ids: Run.objects.filter(pk__in=Among(ids)).values_list(
            "pk", has_work, last_event, *commit.CHECKED
        )
    )


class Group(NamedTuple):
    """Runs that can end in one transaction."""

    guard: UUID
    conditions: tuple[OnlyIf, ...]
    together: tuple[Together, ...]


class Ending(NamedTuple):
    success: Success
    claim: Claim
    answer: asyncio.Future[Answer]


_waiting: dict[Group, list[Ending]] = {}  # for the transaction that is under way
_storing: set[asyncio.Task[None]] = set()


async def _join(group: Group, success: Success, claim: Claim) -> Answer:
    if group not in _waiting:
        _waiting[group] = []
        _storing.add(task := asyncio.create_task(_store_while_any_wait(group)))
        task.add_done_callback(_storing.discard)
    _waiting[group].append(ending := Ending(success, claim, asyncio.get_running_loop().create_future()))
    return await ending.answer


async def _store_while_any_wait(group: Group) -> None:
    waiting, taken = _waiting[group], list[Ending]()

    async def store() -> list[Answer]:
        async with turn_at(group.guard):
            taken[:] = waiting[:MOST_TOGETHER]
            return await in_thread(partial(_store, group, taken))

    try:
        while waiting:
            try:
                answers = await persistently(store)
            except Exception:
                logger.exception("Could not end %s runs together, so each is ended by itself", len(taken))
                answers = [Answer("ours")] * len(taken)
            for ending, answer in zip(taken, answers, strict=True):
                ending.answer.set_result(answer)
            del waiting[: len(taken)]
    finally:
        del _waiting[group]


def _store(group: Group, endings: list[Ending]) -> list[Answer]:
    with locked(group.guard), traces.joining(""):
        found = {
            id: row for id, *row in _checks(group.conditions)([each.claim.run.pk for each in endings]).run()
        }
        answers, plain = [], []
        for success, claim, _ in endings:
            has_work, last_event, *checked = found.get(claim.run.pk, (True, None))
            answers.append(answer := commit.answer_to(claim, checked))
            if answer.outcome == "ours" and not has_work:
                answers[-1] = answer._replace(outcome="stored")
                plain.append((success, claim, last_event))
        lifecycle.store_successes(plain)
        for each in group.together if plain else ():
            each.function([success.run for success, *_ in plain])
        return answers
