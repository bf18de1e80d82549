"""Reading a process's output into the result, the log and the timeline."""

import asyncio
import time
from collections.abc import Callable

from jobs.files.logs import append_to_log, log_path
from jobs.models.event import NewEvent
from jobs.runs.commit import Changes
from jobs.text.excerpts import HeadAndTail
from jobs.text.masks import Masker
from jobs.worker.attempt import Attempt

RESULT_LENGTH, EVENT_LENGTH = 16_000, 4_000


class Recorder:
    def __init__(
        self,
        attempt: Attempt,
        secrets: list[str],
        on_stdout: Callable[[str], None] | None = None,
        length: int = RESULT_LENGTH,
    ) -> None:
        self.attempt, self.secrets, self.on_stdout = attempt, secrets, on_stdout
        self.kept = {name: HeadAndTail(length) for name in ("stdout", "stderr")}
        self.unreported: dict[str, HeadAndTail] = {}
        self.size, self.log_has_room = 0, True
        self.log_error: asyncio.Future[OSError] = asyncio.Future()

    async def read(self, name: str, stream: asyncio.StreamReader | None) -> None:
        masker = Masker(self.secrets)
        while stream and (chunk := await stream.read(65_536)):
            self.size += len(chunk)
            self._add(name, masker.feed(chunk))
        self._add(name, masker.feed(b""))

    def _add(self, name: str, text: str) -> None:
        if not text:
            return
        self.kept[name].add(text)
        self._log(text)
        if name == "stdout" and self.on_stdout:
            self.on_stdout(text)
        else:
            self.unreported.setdefault(name, HeadAndTail(EVENT_LENGTH)).add(text)

    def _log(self, text: str) -> None:
        """Append to the log. An error is stored, not raised, since a process blocks on an unread pipe."""
        try:
            self.log_has_room = self.log_has_room and append_to_log(log_path(self.attempt.run), text)
        except OSError as error:
            self.log_has_room = False
            self.log_error.set_result(error)

    async def report(self) -> None:
        """Keep writing output to the timeline, ever less often, so a day makes only hundreds of events."""
        began = time.monotonic()
        while True:
            await asyncio.sleep(max(0.3, (time.monotonic() - began) / 50))
            if events := self.take_events():
                await self.attempt.commit(Changes(events))

    def take_events(self) -> list[NewEvent]:
        """The output that the timeline does not have yet."""
        unreported, self.unreported = self.unreported, {}
        return [NewEvent("output", {"stream": name, "text": str(text)}) for name, text in unreported.items()]
