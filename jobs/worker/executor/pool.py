"""The Celery pool that passes runs to the host. A thread waits on each run, so that Flower shows it."""

import contextlib
import gc
import resource
from collections import Counter
from typing import Any, ClassVar
from uuid import UUID

from celery import Task, signals
from celery.concurrency import thread
from celery.exceptions import Ignore
from celery.worker.control import control_command

from jobs.broker import dispatch
from jobs.broker.app import app
from jobs.conf import conf
from jobs.models import Run
from jobs.worker.capacity import CONNECTIONS_A_PROXY
from jobs.worker.executor.host import Host
from jobs.worker.executor.slots import Slots


class RunFailed(Exception):
    """Shows a failure in Flower by its code alone, since its message may quote a user."""


class Pool(thread.TaskPool):
    current: ClassVar["Pool"]

    def on_start(self) -> None:
        Pool.current = self
        _allow_open_files(2 * self.limit + 2 * CONNECTIONS_A_PROXY * conf.max_commands + 1024)
        gc.freeze()  # the libraries' objects stay for good, so the collector need not go through them
        gc.set_threshold(20_000)
        self.slots = Slots(self.limit)
        self.host = Host(self.slots)
        self.host.start()
        signals.worker_ready.connect(self.on_ready)
        signals.task_revoked.connect(self.on_revoked)
        signals.worker_shutting_down.connect(self.on_shutting_down)

    def on_ready(self, sender: Any, **_: Any) -> None:
        self.slots.consumer = sender

    def on_revoked(self, request: Any, signum: int | None, **_: Any) -> None:
        if request.task == dispatch.TASK:
            self.host.loop.call_soon_threadsafe(self.host.interrupt, UUID(request.id))
            for run_id in request.args if signum != dispatch.OWN_REVOKE else ():
                self.host.submit(self.host.abort(UUID(run_id)))

    def on_shutting_down(self, **_: Any) -> None:
        self.host.drain()

    def on_stop(self) -> None:
        self.host.drain()
        super().on_stop()
        self.host.stop()

    def on_apply(self, *args: Any, **kwargs: Any) -> Any:
        """Return nothing that Celery would try to terminate."""
        super().on_apply(*args, **kwargs)

    def terminate_job(self, pid: int, signal: int | None = None) -> None:
        """A thread cannot be killed. `on_revoked` cancels the coroutine that it waits for."""


def _allow_open_files(count: int) -> None:
    """Each run in mid-call holds a socket, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))


@control_command(name=dispatch.STOP, visible=False)
def stop_attempts(state: Any, fences: list[str]) -> None:
    """Interrupt some of a map's children, whose task a revoke would end for all."""
    if pool := getattr(Pool, "current", None):  # a host's own workers load this module too
        for fence in fences:
            pool.host.loop.call_soon_threadsafe(pool.host.interrupt, UUID(fence))


@app.task(name=dispatch.TASK, shared=False, bind=True, throws=(RunFailed,))
def work_on(self: "Task[..., str]", *run_ids: str) -> str:
    host, request = Pool.current.host, self.request
    queue = (request.delivery_info or {}).get("routing_key") or ""
    left = host.submit(host.work_on(list(map(UUID, run_ids)), UUID(request.id), queue)).result()
    if len(counts := Counter(status for status, _ in left)) > 1:
        return ", ".join(f"{count} {status}" for status, count in counts.items())
    status, error = left[0]
    if status == Run.Status.ABORTED:
        with contextlib.suppress(Exception):  # whatever the broker raises, only Flower misses it
            self.send_event("task-revoked", terminated=True, retry=False)
        raise Ignore
    if status == Run.Status.FAILED and error:
        raise RunFailed(error["code"])
    return status
