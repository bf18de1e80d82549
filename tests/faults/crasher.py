"""A program that, for each line "FAULT N", forks a worker in which the fault strikes at its Nth commit.

The worker takes one run at a time, so that its commits come in a fixed order, until no run is live.
The answer is a line with its exit status: STRUCK if it outlived the fault, 0 if it made fewer commits.
"""

import itertools
import os
import signal
import sys
import traceback
import uuid

import django

STRUCK = 42


def sabotage(fault, target):
    from django.db import OperationalError, connection
    from django.db.backends.base.base import BaseDatabaseWrapper

    from jobs.db.functions import Call
    from jobs.db.pipeline import Pipeline

    commit, call, send = BaseDatabaseWrapper.commit, Call.run, Pipeline.send
    numbers, struck = itertools.count(1), []

    def faulty(commit):
        if next(numbers) != target:
            return commit()
        struck.append(target)
        if fault.endswith("after"):
            commit()
        if fault.startswith("kill"):
            os.kill(os.getpid(), signal.SIGKILL)
        connection.ensure_connection()  # this thread may not have needed one yet
        connection.connection.close()
        raise OperationalError("the connection was lost")

    def faulty_call(self):
        return faulty(lambda: call(self)) if self.writes and not connection.in_atomic_block else call(self)

    async def faulty_send(self, statements, is_urgent):
        if not any(each.writes for each in statements) or next(numbers) != target:
            return await send(self, statements, is_urgent)
        struck.append(target)
        if fault.endswith("after"):
            await send(self, statements, is_urgent)
        if fault.startswith("kill"):
            os.kill(os.getpid(), signal.SIGKILL)
        self.close()
        raise OperationalError("the connection was lost")

    BaseDatabaseWrapper.commit = lambda self: faulty(lambda: commit(self))
    Call.run, Pipeline.send = faulty_call, faulty_send
    return struck


def work():
    from jobs.broker import dispatch
    from jobs.broker.app import BACKGROUND_QUEUE, CHAT_QUEUE
    from jobs.models import Run
    from jobs.runs import lifecycle
    from jobs.worker.executor.host import Host

    dispatch.publisher.send = dispatch.sender.send = lambda _: None
    for orphan in Run.objects.filter(status="running"):
        lifecycle.take_over(orphan)
    host = Host()
    host.start()
    while Run.objects.live().exists():
        for run in Run.objects.claimable().order_by("created_at")[:1]:
            queue = CHAT_QUEUE if run.attended else BACKGROUND_QUEUE
            host.submit(host.work_on([run.pk], uuid.uuid4(), queue)).result()


def main():
    django.setup()
    import genai_prices  # noqa: F401 (once, and not in each fork)

    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        try:
            signal.alarm(60)
            struck = sabotage(line.split()[0], int(line.split()[1]))
            work()
            os._exit(STRUCK if struck else 0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)


if __name__ == "__main__":
    main()
