"""Sending a message in parts to a service that cannot tell a repeat from a new message."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence

from jobs.models import Run
from jobs.outcomes import Failed
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

MOST_UNCONFIRMED = 2  # sends of one part

Part = Callable[[], Awaitable[object]]


class Unconfirmed(Exception):
    """A part was sent and no answer came, so it may have arrived."""


async def send_parts(
    attempt: Attempt, parts: Sequence[Part], *, skip: Collection[int] = (), pause: float = 0
) -> None:
    """Send, in order, the parts that this run has not sent yet. They are numbered from 1.

    `Unconfirmed` passes through while its part has a send left, for the job to try again later. After that
    the other parts go on, and the run then fails as `lost`.
    """
    run = attempt.run
    done = {*skip, *await query(parts_sent, run)}
    unconfirmed = Counter(await query(_numbers, run, "part_unconfirmed"))
    for number, send in enumerate(parts, 1):
        if number in done or unconfirmed[number] >= MOST_UNCONFIRMED:
            continue
        await attempt.proceed()
        try:
            await send()
        except Unconfirmed:
            await attempt.checkpoint(run.record, "part_unconfirmed", part=number, of=len(parts))
            unconfirmed[number] += 1
            if unconfirmed[number] < MOST_UNCONFIRMED:
                raise
        else:
            await attempt.checkpoint(run.record, "part_sent", part=number, of=len(parts))
        await asyncio.sleep(pause)
    if given_up := [str(number) for number, sends in unconfirmed.items() if sends >= MOST_UNCONFIRMED]:
        what = f"Of its {len(parts)} parts, number {', '.join(given_up)}" if len(parts) > 1 else "It"
        problem = f"{what} was sent {MOST_UNCONFIRMED} times with no answer. Whether it arrived is unknown."
        raise Failed("lost", problem)


def parts_sent(run: Run) -> list[int]:
    return _numbers(run, "part_sent")


def _numbers(run: Run, type: str) -> list[int]:
    return [data["part"] for data in run.events.filter(type=type).values_list("data", flat=True)]
