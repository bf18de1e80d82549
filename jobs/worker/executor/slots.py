"""Counting a worker's busy slots, and reserving some for chat turns."""

from celery.worker.consumer import Consumer

from jobs.broker.app import BACKGROUND_QUEUE, CHAT_QUEUE


class Slots:
    """Reserves a tenth of the slots for chat turns: when the rest are full, the background queue pauses."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.for_background = max(1, total - max(1, total // 10))
        self.taken = self.in_background = 0
        self.consumer: Consumer | None = None

    def queues_with_room(self) -> list[str]:
        if self.taken >= self.total:
            return []
        return [CHAT_QUEUE] if self.in_background >= self.for_background else [CHAT_QUEUE, BACKGROUND_QUEUE]

    def count(self, queue: str, change: int) -> None:
        """On the event loop: note that runs from this queue have come or gone."""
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
