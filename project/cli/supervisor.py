"""Keeps a few `nightcrew` commands running as child processes, and leaves none behind.

The children are forks, so they share the modules that the supervisor has imported. A fork has none of its
parent's threads, and would share its connections: the supervisor must have neither, nor an event loop.
"""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

logger = logging.getLogger(__name__)

SUPERVISED = "NIGHTCREW_SUPERVISED"
STEADY_SECONDS = LONGEST_PAUSE = 30
ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class Child:
    name: str
    pid: int = 0  # while it runs
    pause: float = 0.5
    start_at: float = 0

    def collect(self) -> int | None:
        """Return its status if it has just ended."""
        if self.pid:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                self.pid = 0
                return os.waitstatus_to_exitcode(status)
        return None

    def is_due(self) -> bool:
        """Whether to start it now. One that keeps dying waits longer each time."""
        now = time.monotonic()
        if (status := self.collect()) is not None:
            self.pause = 1 if now - self.start_at > STEADY_SECONDS else min(2 * self.pause, LONGEST_PAUSE)
            self.start_at = now + self.pause
            logger.warning("%s ended (status %s). It starts again in %g s.", self.name, status, self.pause)
        return not self.pid and now >= self.start_at

    def send(self, number: int) -> None:
        if self.pid:
            os.kill(self.pid, number)


class Supervisor:
    def __init__(self) -> None:
        self.signals, self.lifeline = 0, os.pipe()
        self.usual_handlers = {each: signal.getsignal(each) for each in ENDING}

    def fork(self, name: str) -> int:
        """Return the child's id, or 0 in the child."""
        sys.stdout.flush()
        gc.freeze()  # or a child's collections would copy every page
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)  # until the child has its own handlers
        if not (pid := os.fork()):
            for each, handler in self.usual_handlers.items():
                signal.signal(each, handler)
            os.dup2(self.lifeline[0], 0)
            for end in self.lifeline:
                os.close(end)
            with contextlib.suppress(OSError):
                Path("/proc/self/comm").write_text(name)  # for `top` and `ps -e`, on Linux
            follow_supervisor()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return pid

    def keep_running(self, names: Iterable[str], patience: float, meanwhile: Callable[[], None]) -> str:
        """In each child, return its name at once. Here, return "" once a signal has ended them."""
        children = [Child(name, start_at=time.monotonic()) for name in names]
        for each in ENDING:
            signal.signal(each, self._count_signal)
        while not self.signals:
            for child in children:
                if not self.signals and child.is_due():
                    child.pid = self.fork(child.name)
                    if not child.pid:
                        return child.name
            meanwhile()
            time.sleep(0.05)
        self._stop(children, time.monotonic() + patience)
        return ""

    def _count_signal(self, *_: object) -> None:
        self.signals += 1

    def _stop(self, children: list[Child], deadline: float) -> None:
        """Ask the children to end. Kill them at the deadline, or at a second signal."""
        for child in children:
            child.send(signal.SIGTERM)
        while any(child.pid for child in children):
            time.sleep(0.05)
            for child in children:
                if self.signals > 1 or time.monotonic() > deadline:
                    child.send(signal.SIGKILL)
                child.collect()


def follow_supervisor() -> None:
    """In a child process, exit when the supervisor does. Its end, even by SIGKILL, closes our stdin."""

    def wait() -> None:
        with contextlib.suppress(OSError):
            os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, name="supervisor", daemon=True).start()
