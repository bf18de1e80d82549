"""Claiming the runs of a Celery message, from the event loop."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from uuid import UUID

from jobs.broker import dispatch
from jobs.db.guard import Busy
from jobs.db.statements import Statement
from jobs.live import updates
from jobs.models import Run
from jobs.runs import lifecycle, reading
from jobs.worker.database import fetch, persistently, send


async def claim(fences: Mapping[UUID, UUID], worker_id: UUID, celery_id: UUID) -> list[Run]:
    """Take queued runs of one guard, in two round trips. `fences` has each run's, by its id.

    Asking again with the same fences, after a commit in doubt, gives the same answer.
    """
    claimed, wanted = list[Run](), list(fences)
    while wanted:
        runs = reading.with_relations(*await fetch(*reading.reads_for_claims(wanted)))
        claimed += [run for run in runs if run.status == Run.Status.RUNNING and run.fence == fences[run.pk]]
        if not (queued := list(filter(lifecycle.is_claimable, runs))):
            break
        moves = [lifecycle.claiming(run, worker_id, fences[run.pk], celery_id) for run in queued]
        statements = [statement for statement, _ in moves]
        *answers, is_crowded = await persistently(partial(_send, statements, queued[0].guard))
        wanted = []  # those that have changed since they were read, or whose claim was in doubt
        for run, (_, columns), answer in zip(queued, moves, answers, strict=True):
            if answer.outcome == "stored":
                vars(run).update(columns)
                claimed.append(run)
            else:
                wanted.append(run.pk)
        if answers[-1].has_backlog and is_crowded:
            dispatch.publish_now(queued[0].principal_id, queued[0].attended)
        updates.nudge(queued[0].guard)
    return claimed


async def _send(statements: list[Statement[Any]], guard: UUID) -> list[Any]:
    answers = await send(*statements, dispatch.crowded(), under=guard)
    if any(each.outcome == "busy" for each in answers[:-1]):
        raise Busy(guard)
    return answers
