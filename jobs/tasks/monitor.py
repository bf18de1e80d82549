"""Each worker's look-out for silent tasks and a dead scheduler, and the ping for an outside monitor."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

import aiohttp
from celery.signals import worker_ready
from django.db.models import Exists, QuerySet
from django.db.models.functions import Now

from jobs.conf import conf
from jobs.db.guard import locked
from jobs.models import Beat, Restore
from jobs.models.silence import LATE
from jobs.network import client
from jobs.tasks import silence
from jobs.worker.database import query
from jobs.worker.executor.pool import Pool
from jobs.worker.lease import Lease

logger = logging.getLogger(__name__)

BEAT_START_SECONDS = 60  # for a beat to appear, if this worker has not seen one go
PING_EVERY = timedelta(seconds=58)  # and a little more, until a worker next looks
PING_TIMEOUT = aiohttp.ClientTimeout(total=10)


class Monitor:
    """It trusts only what it has watched without a break, since whatever stopped it stopped the others too.

    Its clock is the wall's, because the monotonic one stands still while the machine sleeps.
    """

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.looked_at = self.awake_since = self.steady_since = clock()
        self.has_seen_beat = False
        self.state: tuple[bool, bool] | None = None

    async def look(self) -> None:
        state = has_beat, _ = await query(lambda: (Beat.alive().exists(), Restore.objects.exists()))
        now = self.clock()
        if not 0 <= now - self.looked_at < conf.lease_seconds:
            self.awake_since = self.steady_since = now
            self.has_seen_beat = False
        if state != self.state:
            self.steady_since = now
        self.state, self.looked_at = state, now
        steady = now - self.steady_since
        if has_beat:
            self.has_seen_beat = True
            await self._look_at_ticks(has_had_time=steady >= LATE.total_seconds())
        elif steady >= (2 * conf.lease_seconds if self.has_seen_beat else BEAT_START_SECONDS):
            await self._report(silence.SCHEDULER_STOPPED)
        if now - self.awake_since >= conf.lease_seconds:  # a run that catches up may yet succeed
            await self._for_each(await query(silence.newly_silent), silence.report_silent)

    async def _look_at_ticks(self, has_had_time: bool) -> None:
        await self._report(silence.SCHEDULER_BACK)
        await query(silence.forget_made_up)
        if await query(silence.is_catching_up):
            if not (has_had_time and self._is_current()):
                return  # so that ticks which were missed together are reported together
            await query(silence.note_unfired)
        await self._report(silence.TICKS_MISSED)

    async def _report(self, news: silence.ScheduleNews) -> None:
        await self._for_each(await query(news.owners), news.report)

    async def _for_each(self, ids: list[Any], report: Callable[[Any], None]) -> None:
        for id in ids:
            try:
                await query(self._if_current, report, id)
            except Exception:
                logger.exception("Could not send an alert about %s", id)

    def _if_current(self, report: Callable[[Any], None], id: Any) -> None:
        if self._is_current():
            report(id)
            self.looked_at = self.clock()

    def _is_current(self) -> bool:
        """False if a sleep or an outage has come in the middle of this look."""
        return self.clock() - self.looked_at < conf.lease_seconds


async def ping() -> None:
    """The address is a secret, and an error's own message may quote it."""
    if not await query(_takes_turn_to_ping):
        return
    try:
        async with client(timeout=PING_TIMEOUT) as session, session.get(conf.ping_url) as answer:
            if not answer.ok:
                logger.warning("NIGHTCREW_PING_URL answered HTTP %s", answer.status)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        logger.warning("No answer from NIGHTCREW_PING_URL (%s)", type(error).__name__)


def _takes_turn_to_ping() -> bool:
    if not _unpinged().exists():
        return False
    with locked(silence.GUARD):
        return bool(_unpinged().update(pinged_at=Now()))


def _unpinged() -> QuerySet[Beat]:
    return Beat.alive().filter(~Exists(Beat.objects.filter(pinged_at__gt=Now() - PING_EVERY)))


@worker_ready.connect
def start(sender: Any, **_: Any) -> None:
    if isinstance(sender.pool, Pool):
        for chore in [Monitor().look, *([ping] if conf.ping_url else [])]:
            sender.pool.host.submit(_repeat(chore, sender.pool.host.lease))


async def _repeat(chore: Callable[[], Awaitable[None]], lease: Lease) -> None:
    while not lease.draining:
        try:
            await chore()
        except Exception:
            logger.exception("The monitor's %s failed", chore.__name__)
        await asyncio.sleep(lease.heartbeat_seconds)
