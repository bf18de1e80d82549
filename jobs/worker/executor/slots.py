"""Counting a worker's busy slots, and reserving some for chat turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker.consumer import Consumer

from jobs.broker.app import BACKGROUND_QUEUE, CHAT_QUEUE


class Slots:
    """Reserves a tenth of the slots for chat turns: when the rest are full, the background queue pauses."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.for_background = max(1, total - max(1, total // 10))
        self.taken = self.in_background = 0
        self.consumer: Consumer | None = None
        self._lock = threading.Lock()

    def queues_with_room(self) -> list[str]:
        if self.taken >= self.total:
            return []
        return [CHAT_QUEUE] if self.in_background >= self.for_background else [CHAT_QUEUE, BACKGROUND_QUEUE]

    @contextmanager
    def taking(self, queue: str) -> Iterator[None]:
        self._count(queue, +1)
        try:
            yield
        finally:
            self._count(queue, -1)

    def _count(self, queue: str, change: int) -> None:
        with self._lock:
            was_full = self.in_background >= self.for_background
            self.taken += change
            self.in_background += change * (queue == BACKGROUND_QUEUE)
            if self.consumer and was_full != (self.in_background >= self.for_background):
                self.consumer.call_soon(self._adjust, self.consumer)

    def _adjust(self, consumer: Consumer) -> None:
        if self.in_background >= self.for_background:
            consumer.cancel_task_queue(BACKGROUND_QUEUE)
        else:
            consumer.add_task_queue(BACKGROUND_QUEUE)
