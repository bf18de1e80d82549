"""Waiting until a call's hold can be placed: for room in its budgets, and for a place at its provider."""

import asyncio
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from jobs.accounting import allowance, budgets
from jobs.accounting.ceilings import default_ceiling
from jobs.accounting.holds import Hold
from jobs.models import Run
from jobs.outcomes import Wait
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

PAUSES = (0.05, 0.1, 0.25, 0.6, 1)  # in the slot, since most calls are short
SHORTEST_PARK, LONGEST_PARK = timedelta(seconds=1), timedelta(seconds=30)


async def is_allowed(hold: Hold) -> bool:
    """Whether the default ceiling lets the call start with no closer look."""
    if not (hold.likely_cost and default_ceiling()):
        return True
    if allowance.is_stale():
        await query(allowance.renew)
    return allowance.take(hold)


async def reserve(attempt: Attempt, hold: Hold, spender: str) -> None:
    """Return once the hold is placed. A spent limit fails the run, and one that is only held does not."""
    run = attempt.run
    for pause in PAUSES:
        await attempt.proceed()
        if not (obstacle := await attempt.write(budgets.reserve, run, hold, spender, await is_allowed(hold))):
            return
        await asyncio.sleep(pause)
    park = min(max((await query(_time_waited, run)) / 4, SHORTEST_PARK), LONGEST_PARK)
    # The wait does not count towards the run's time limit.
    await attempt.write(run.update, deadline=F("deadline") + timedelta(seconds=sum(PAUSES)) + park)
    raise Wait(timezone.now() + park, f"Waiting for other calls to end. {obstacle}", wakeable=False)


def _time_waited(run: Run) -> timedelta:
    last_call = run.events.filter(type="model_call").order_by("pk").values_list("at", flat=True).last()
    return timezone.now() - (last_call or run.started_at or run.created_at)
