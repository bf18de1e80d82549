"""Cutting off a model's reply that takes too long, or falls silent."""

import asyncio
import time

from agents.llm.providers.errors import ProviderError
from agents.llm.types import Reply


class Watchdog:
    """One timer minds both limits, and is set again only when it is due, not at each packet."""

    def __init__(self, reply: Reply, seconds: float, silence: float) -> None:
        self.reply, self.seconds, self.silence, self.problem = reply, seconds, silence, ""

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task
        self.task, self.cancellations = task, task.cancelling()
        self.began = self.reply.heard_at = time.monotonic()
        self.timer = task.get_loop().call_later(min(self.seconds, self.silence), self._check)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.timer.cancel()
        # As in `asyncio.timeout`, a cancellation by anyone else stays one.
        if self.problem and self.task.uncancel() <= self.cancellations and kind is asyncio.CancelledError:
            self.reply.accepted = True
            raise ProviderError(self.problem, "timeout") from None

    def _check(self) -> None:
        due, problem = min(
            (self.began + self.seconds, f"The reply took more than {self.seconds:g} s."),
            (self.reply.heard_at + self.silence, f"The server sent nothing for {self.silence:g} s."),
        )
        if (left := due - time.monotonic()) > 0:
            self.timer = self.task.get_loop().call_later(left, self._check)
        else:
            self.problem = problem
            self.task.cancel()
