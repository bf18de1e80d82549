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

from jobs.live import updates
from jobs.models import Run
from project.api.support.following import DELTAS_KEPT, Watch, looking

KEEP_ALIVE_SECONDS = 15
LOOK_SECONDS = 10  # with no nudge. One is lost only while the broker is away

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
        self.is_behind = self.over = False  # it is behind while there may be events to read

    def response(self) -> StreamingHttpResponse:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return Stream(aiter(self), content_type="text/event-stream", headers=headers)

    async def __aiter__(self) -> AsyncIterator[str]:
        watch = Watch(self.guard, look_seconds=LOOK_SECONDS, drafts_of=self.drafts_of)
        with contextlib.closing(watch):
            self.latest = {(each.run, each.part): each for each in watch.drafts}
            for draft in watch.drafts:
                yield _delta_frame(draft._replace(part="draft", text=("… " if draft.at else "") + draft.text))
            sent_at = -math.inf
            while not (self.over or closing.is_set()):
                frames = await self._frames(watch)
                if frames or time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
                    sent_at = time.monotonic()
                    yield frames or ":\n\n"
                if not (self.over or self.is_behind):
                    await watch.wait_async()

    def _take_news(self, watch: Watch) -> None:
        self.deltas += watch.deltas()
        while watch.should_look():
            self.is_behind = True
            self.deltas += watch.deltas()

    async def _frames(self, watch: Watch) -> str:
        """The next frames, in order: earlier events, a reply's deltas, and then the stored reply."""
        self._take_news(watch)
        events = await self._new_events() if self.is_behind else []
        self._take_news(watch)  # what came meanwhile may belong before these events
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
        events, self.over = await sync_to_async(self._read)()
        self.is_behind = bool(events)
        if events:
            self.after = events[-1]["id"]
        return events

    def _read(self) -> tuple[list[dict[str, Any]], bool]:
        with looking():
            return self.read(self.after)
        return [], False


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
    deadline = time.monotonic() + seconds
    with contextlib.closing(Watch(run.guard, wants_deltas=False)) as watch:
        while (left := deadline - time.monotonic()) > 0 and not closing.is_set():
            if watch.should_look() and not Run.objects.live().filter(pk=run.pk).exists():
                return
            connection.close()
            watch.wait(left)
