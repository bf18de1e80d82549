"""Server-sent events, from bytes as they arrive."""

import json
from typing import Any

from agents.providers.errors import ProviderError

MAX_LINE_BYTES, MAX_STREAM_BYTES = 10_000_000, 200_000_000
TOO_LONG = (
    f"The reply is over {MAX_STREAM_BYTES // 10**6} MB, or has a line of over {MAX_LINE_BYTES // 10**6} MB."
)


class Events:
    def __init__(self) -> None:
        self.rest, self.size, self.are_done = b"", 0, False
        self.name, self.data = b"", list[bytes]()

    def feed(self, chunk: bytes) -> list[Any]:
        """The data of the events that are now complete. An empty chunk is the end of the stream."""
        if not chunk:
            return self._last()
        self.size += len(chunk)
        if self.size > MAX_STREAM_BYTES or len(self.rest) > MAX_LINE_BYTES:
            raise ProviderError(TOO_LONG, "refused")
        lines = (self.rest + chunk).splitlines(keepends=True)
        self.rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
        return [event for line in lines if (event := self._take(line.strip())) is not None]

    def _last(self) -> list[Any]:
        """Some servers leave out the last blank line. An event that was cut off is left unread."""
        try:
            return self.feed(b"\n\n")
        except ValueError:
            return []

    def _take(self, line: bytes) -> Any:
        if line.startswith(b"data:"):
            self.data.append(line[5:])
        elif line.startswith(b"event:"):
            self.name = line[6:].strip()
        elif not line:
            name, text, self.name, self.data = self.name, b"\n".join(self.data).strip(), b"", []
            self.are_done |= text.startswith(b"[DONE]")
            if name == b"error":
                return {"error": json_or_text(text) or "no reason given"}
            if text and not self.are_done and name != b"ping":
                return json.loads(text.decode(errors="replace"))
        return None


def json_or_text(body: bytes) -> object:
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace").strip()
