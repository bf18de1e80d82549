"""A background thread that sends items to the broker in chunks."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

logger = logging.getLogger(__name__)

T = TypeVar("T")

BACKLOG = 10_000
SECONDS_TO_FLUSH = 2


class Courier(Generic[T]):
    """Delivers items in chunks from a thread of its own, so that a stalled broker holds nobody up.

    A chunk that fails is dropped: all that travels this way can be found again in the database.
    """

    def __init__(self, deliver: Callable[[list[T]], None], rest: float = 0) -> None:
        self.deliver, self.rest = deliver, rest
        self.items: deque[T] = deque(maxlen=BACKLOG)
        self.changed = threading.Condition()
        self.started = self.busy = self.failing = False

    def send(self, item: T) -> None:
        self.items.append(item)
        if self.busy:
            return  # it looks again before it waits
        with self.changed:
            if not self.started:
                threading.Thread(target=self._work, name=self.deliver.__name__, daemon=True).start()
                atexit.register(self.flush)
                self.started = True
            self.changed.notify_all()

    def flush(self) -> None:
        with self.changed:
            self.changed.wait_for(lambda: not self.items and not self.busy, SECONDS_TO_FLUSH)

    def _work(self) -> None:
        while True:
            chunk = self._take()
            try:
                self.deliver(chunk)
                self.failing = False
            except Exception as error:
                if not self.failing:
                    logger.warning("%s failed, and will be made up for: %r", self.deliver.__name__, error)
                self.failing = True
            time.sleep(self.rest)

    def _take(self) -> list[T]:
        with self.changed:
            self.busy = False
            self.changed.notify_all()
            self.changed.wait_for(lambda: self.items)
            self.busy = True
            return [self.items.popleft() for _ in range(len(self.items))]
