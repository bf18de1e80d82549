"""Database work for coroutines: a few threads, so that a thousand runs share a few connections."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import connection

from jobs.outages import is_outage
from jobs.worker.current import current_run

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0

_threads = ThreadPoolExecutor(settings.DATABASE_THREADS, "database")


async def query(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call the function in a database thread, and again for as long as the database is away."""

    run_id = current_run.get()

    def call() -> T:
        current_run.set(run_id)
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if is_outage(error):
                connection.close()
            raise

    pause = FIRST_PAUSE
    while True:
        try:
            return await asyncio.get_running_loop().run_in_executor(_threads, call)
        except Exception as error:
            if not is_outage(error):
                raise
            if pause == FIRST_PAUSE:
                logger.warning("Waiting for the database: %s", error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
