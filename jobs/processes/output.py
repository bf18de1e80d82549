"""A process's output on its way to the result, the timeline and the log, in bounded memory."""

import codecs
import json
import re
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings

from jobs.models import Run
from jobs.text import with_gap

MAX_LOG_BYTES = 16_000_000
MASK = "***"


class Masker:
    """Decodes a stream and hides secrets in it, also one that is split between two reads."""

    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for each in secrets for form in (each.strip(), json.dumps(each.strip())[1:-1]) if form}
        self.secrets = sorted(forms, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, self.secrets)) or "(?!)")
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.held = ""

    def mask(self, text: str) -> str:
        return self.pattern.sub(MASK, text)

    def feed(self, chunk: bytes) -> str:
        """An empty chunk is the end of the stream."""
        text = self.held + self.decoder.decode(chunk, final=not chunk)
        cut = self._undecided_from(text) if chunk else len(text)
        self.held = text[cut:]
        return self.mask(text[:cut])

    def _undecided_from(self, text: str) -> int:
        longest = len(self.secrets[0]) if self.secrets else 0
        starts = range(max(0, len(text) - longest + 1), len(text))
        cut = next(
            (at for at in starts if any(each.startswith(text[at:]) for each in self.secrets)), len(text)
        )
        return next(
            (found.start() for found in self.pattern.finditer(text) if found.start() < cut < found.end()), cut
        )


class HeadAndTail:
    def __init__(self, limit: int) -> None:
        self.half, self.head, self.tail, self.length = limit // 2, "", "", 0

    def add(self, text: str) -> None:
        room = self.half - len(self.head)
        self.head, self.tail = self.head + text[:room], (self.tail + text[room:])[-self.half :]
        self.length += len(text)

    def __str__(self) -> str:
        return with_gap(self.head, self.length - len(self.head) - len(self.tail), self.tail)


def log_path(run: Run, suffix: str = "log") -> Path:
    return settings.HOME / "logs" / f"{run.pk}.{suffix}"


def append_to_log(path: Path, text: str) -> bool:
    """Return whether there is room for more."""
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as log:
        data, room = text.encode(), MAX_LOG_BYTES - log.tell()
        if len(data) > room >= 0:
            data = f"{data[:room].decode(errors='ignore')}\n[The log ends here, at its limit.]\n".encode()
        return room >= 0 and bool(log.write(data)) and log.tell() <= MAX_LOG_BYTES
