import asyncio
import threading
import time
from uuid import uuid4

from jobs.broker.app import BACKGROUND_QUEUE, CHAT_QUEUE
from jobs.conf import conf
from jobs.db.statements import Local
from jobs.worker.executor.host import NOT_CLAIMED, Host


def test_a_chat_turn_is_claimed_ahead_of_background_runs_that_wait_for_a_thread(database_thread, monkeypatch):
    host, busy, claimed, turn = Host(), threading.Event(), [], uuid4()
    host.lease.confirm(time.monotonic() + 600)
    reading = lambda ids: [Local(lambda: claimed.extend(ids) or [], writes=False), *[Local(list, False)] * 2]  # noqa: E731
    monkeypatch.setattr("jobs.runs.reading.reads_for_claims", reading)

    async def work():
        database_thread.submit(busy.wait)
        backlog = [host.work_on([uuid4()], uuid4(), BACKGROUND_QUEUE) for _ in range(100)]
        ends = asyncio.gather(*backlog, host.work_on([turn], uuid4(), CHAT_QUEUE))
        await asyncio.sleep(0)  # now each has asked for a thread
        busy.set()
        return await ends

    assert asyncio.run(work()) == [[(NOT_CLAIMED, None)]] * 101
    assert claimed.index(turn) == 2 * conf.database_threads
