"""Celery's consumer, made to send Flower's events in batches. One by one, they cost as much as a step."""

from typing import Any

from celery.worker import consumer

FLUSH_SECONDS = 0.25


class Consumer(consumer.Consumer):
    event_dispatcher: Any

    def register_with_event_loop(self, hub: Any) -> None:
        super().register_with_event_loop(hub)
        hub.call_repeatedly(FLUSH_SECONDS, self.flush_events)

    def on_send_event_buffered(self) -> Any:
        """Leave it to the timer."""

    def flush_events(self) -> None:
        if self.event_dispatcher:
            self.event_dispatcher.flush()
