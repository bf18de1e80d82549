"""Executing a claimed run: calling its job and storing the outcome."""

import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from django.core.exceptions import PermissionDenied, SynchronousOnlyOperation, ValidationError

from jobs.db.outages import is_disk_full
from jobs.models import Run
from jobs.outcomes import Failed, HandOver, Wait
from jobs.registry import Job, find_job
from jobs.runs import lifecycle
from jobs.schemas import reason_of
from jobs.worker.attempt import Attempt
from jobs.worker.capacity import current_attempt
from jobs.worker.database import query, turn_at
from jobs.worker.executor.successes import succeed

logger = logging.getLogger(__name__)

Result = dict[str, Any]
Outcome = Result | Failed | Wait | HandOver

# What a task's run must pass before its job starts. `jobs.tasks`, a layer above, adds it.
admissions: list[Callable[[Attempt], Awaitable[None]]] = []

NOTHING_TO_WAIT_FOR = "The job raised Wait() with no time and no live child, so nothing would end the wait."


async def execute(attempt: Attempt) -> Run:
    """Run the job, store its outcome, and return the run as it then is.

    The job is run again if a message or a child's result has arrived meanwhile.
    """
    current_attempt.set(attempt)
    _turn = turn_at(attempt.run.guard)  # kept, or each commit would make the lock anew
    concluded, children_seen = None, 0
    while not concluded:
        outcome = await _outcome(attempt)
        if isinstance(outcome, Wait) and not outcome.until:
            # A child may have ended since the job looked, so it is only stuck if it has seen them all.
            ended = await query(_children_if_idle, attempt.run)
            if ended == children_seen:
                outcome = Failed("stuck", NOTHING_TO_WAIT_FOR)
            children_seen = ended or children_seen
        try:
            concluded = await succeed(attempt, outcome) if isinstance(outcome, dict) else None
            concluded = concluded or await attempt.write(_conclude, attempt.run, outcome)
        except Exception as error:
            logger.exception("Could not store the outcome of run %s", attempt.run.pk)
            failure = Failed("error", f"Its outcome could not be stored: {type(error).__name__}: {error}")
            concluded = await attempt.write(_conclude, attempt.run, failure)
    return concluded


def _children_if_idle(run: Run) -> int | None:
    """Return the number of the run's children, or None if one is unsettled or the run has been woken."""
    if run.has_jobs_out() or Run.objects.filter(pk=run.pk, woken=True).exists():
        return None
    return run.children.count()


async def _outcome(attempt: Attempt) -> Outcome:
    try:
        return await attempt.interruptible(_perform(attempt))
    except (Failed, Wait, HandOver) as outcome:
        return outcome


async def _perform(attempt: Attempt) -> Result:
    run = attempt.run
    try:
        job = find_job(run.kind)
        input = await _parsed(job, run)
        for admit in admissions if run.task_id else ():
            await admit(attempt)
        async with attempt.cleanup:
            result = await job.function(attempt, input)
        return job.result_type.model_validate(result).model_dump(mode="json")
    except (Failed, Wait):
        raise
    except ValidationError as error:
        raise Failed("input", reason_of(error)) from None
    except PermissionDenied as error:
        raise Failed("forbidden", str(error)) from None
    except (Exception, SystemExit) as error:  # a SystemExit would end the loop that every run shares
        logger.exception("Run %s raised", run.pk)
        if _is_disk_full(error):
            raise Failed("disk", f"The disk is full on {socket.gethostname()}.") from None
        raise Failed("error", f"{type(error).__name__}: {error}") from None


async def _parsed(job: Job, run: Run) -> Any:
    """A permission takes a query, and so may a validator in a plugin's schema."""
    if not job.permission:
        with suppress(SynchronousOnlyOperation):
            return job.parse(run.principal, run.input)
    return await query(job.parse, run.principal, run.input)


def _is_disk_full(error: BaseException | None) -> bool:
    """Whether a full disk is behind this error, its context, or any member of its group."""
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return error is not None and (
        is_disk_full(error) or any(map(_is_disk_full, [*members, error.__context__]))
    )


def _conclude(run: Run, outcome: Outcome) -> Run | None:
    match outcome:
        case Wait():
            if outcome.activity:
                run.show_activity(outcome.activity)
            return lifecycle.park(run, outcome.until, outcome.wakeable)
        case HandOver():
            return lifecycle.release(run)
        case Failed():
            return lifecycle.finish(run, outcome.result, outcome.error)
    return lifecycle.finish(run, outcome)
