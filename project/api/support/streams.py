"""Requests that stay open: server-sent events, and waiting for a run to end."""

import asyncio
import contextlib
import json
import math
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import filterfalse
from typing import Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import StreamingHttpResponse

from jobs.db.outages import is_outage
from jobs.live import updates
from jobs.models import Run

KEEP_ALIVE_SECONDS = 15
LOOK_SECONDS = 10  # with no nudge. One is lost only while the broker is away
DELTAS_KEPT = 10_000

# Nudges may be lost, so whoever waits for one also looks this often.
POLL_SECONDS = 1

# Given the last id that was sent: the next events, and whether there will never be more.
Reader = Callable[[int], tuple[list[dict[str, Any]], bool]]


class Stream(StreamingHttpResponse):
    """A response with an async body. Under WSGI, Django would read all of that before it sent any."""

    def __iter__(self) -> Iterator[bytes]:
        chunks: Any = self.streaming_content

        async def next_chunk() -> bytes | None:
            return await anext(chunks, None)

        with asyncio.Runner() as loop:
            while (chunk := loop.run(next_chunk())) is not None:
                yield chunk


class EventStream:
    """Sends stored events, and then new ones as they come. It holds no connection between reads."""

    def __init__(
        self, guard: UUID, read: Reader, after: int, speakers: set[str], catches_up: bool = False
    ) -> None:
        self.guard, self.read, self.after = guard, read, after
        self.drafts_of = speakers if catches_up else set()  # whose replies so far are sent first
        # For each run whose deltas are wanted, the last step that has been sent whole.
        self.steps = dict.fromkeys(speakers, -1)
        self.deltas: deque[updates.Delta] = deque(maxlen=DELTAS_KEPT)
        self.latest: dict[tuple[str, str], updates.Delta] = {}  # that was passed on, by run and part
        self.read_at = -math.inf
        self.over = False

    def response(self) -> StreamingHttpResponse:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return Stream(aiter(self), content_type="text/event-stream", headers=headers)

    async def __aiter__(self) -> AsyncIterator[str]:
        self.arrived, loop = asyncio.Event(), asyncio.get_running_loop()

        def receive(news: updates.Delta | None) -> None:
            loop.call_soon_threadsafe(self._receive, news)

        with updates.watching(self.guard, receive, self.drafts_of) as drafts:
            self.latest = {(each.run, each.part): each for each in drafts}
            for draft in drafts:
                yield _delta_frame(draft._replace(part="draft", text=("… " if draft.at else "") + draft.text))
            sent_at = -math.inf
            while not (self.over or closing.is_set()):
                self.arrived.clear()
                frames = await self._frames()
                if frames or time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
                    sent_at = time.monotonic()
                    yield frames or ":\n\n"
                if not self.over:
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(POLL_SECONDS):
                            await self.arrived.wait()

    def _receive(self, delta: updates.Delta | None) -> None:
        if delta:
            self.deltas.append(delta)
        else:
            self.read_at = -math.inf
        self.arrived.set()

    async def _frames(self) -> str:
        """The next frames, in order: earlier events, a reply's deltas, and then the stored reply."""
        events = await self._new_events() if time.monotonic() - self.read_at >= LOOK_SECONDS else []
        frames = []
        for event in events:
            self.steps.setdefault(event["run"], -1)
            if event["type"] == "model_call" and "step" in event["data"]:
                frames += self._delta_frames(until=(event["run"], event["data"]["step"]))
                self.steps[event["run"]] = event["data"]["step"] - ("error" in event["data"])
            frames.append(f"id: {event['id']}\n{_frame(event['type'], event)}")
        return "".join(frames + self._delta_frames())

    def _delta_frames(self, until: tuple[str, int] | None = None) -> list[str]:
        def is_due(delta: updates.Delta) -> bool:
            return until is None or (delta.run == until[0] and delta.step <= until[1])

        due = list(filter(is_due, self.deltas))
        self.deltas = deque(filterfalse(is_due, self.deltas), maxlen=DELTAS_KEPT)
        frames = []
        for delta in due:
            is_wanted = delta.step > self.steps.get(delta.run, math.inf)
            # After a gap a reply's deltas stop, so that a client which joins them never shows a hole.
            if is_wanted and not delta.follows_a_gap(self.latest.get((delta.run, delta.part))):
                self.latest[delta.run, delta.part] = delta
                frames.append(_delta_frame(delta))
        return frames

    async def _new_events(self) -> list[dict[str, Any]]:
        self.read_at = time.monotonic()
        events, self.over = await sync_to_async(self._read)()
        if events:
            self.after = events[-1]["id"]
            self._receive(None)  # there may be more
        return events

    def _read(self) -> tuple[list[dict[str, Any]], bool]:
        try:
            return self.read(self.after)
        except Exception as error:
            if not is_outage(error):
                raise
            return [], False
        finally:
            connection.close()


def _delta_frame(delta: updates.Delta) -> str:
    """Reasoning has a name of its own, so that a client which joins the deltas gets the answer alone."""
    return _frame(
        "delta" if delta.part == "text" else delta.part,
        {"run": delta.run, "step": delta.step, "text": delta.text},
    )


def _frame(kind: str, data: object) -> str:
    return f"event: {kind}\ndata: {json.dumps(data)}\n\n"


# Set when the server shuts down, so that what is held open lets go.
closing = threading.Event()


def wait_for_end(run: Run, seconds: float) -> None:
    deadline, changed = time.monotonic() + seconds, threading.Event()
    with updates.watching(run.guard, lambda delta: None if delta else changed.set()):
        while (left := deadline - time.monotonic()) > 0 and not closing.is_set():
            changed.clear()
            if not Run.objects.live().filter(pk=run.pk).exists():
                return
            connection.close()
            changed.wait(min(left, POLL_SECONDS))
