"""Kombu's filesystem transport, for one machine with no Redis."""

import hashlib
import json
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    """Keeps a folder for each queue, and never shows a reader a file that is half written."""

    def _folder(self, queue: str) -> Path:
        return Path(self.data_folder_out, queue.replace("/", "_"))

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.msg"))

    def _bindings(self, exchange: str) -> Path:
        return Path(self.control_folder, "exchanges", f"to-{exchange}".replace("/", "_"))

    def _queue_bind(self, exchange: str, *binding: str | None) -> None:
        """Write one file for each binding. Kombu's shared file loses bindings when two processes write."""
        text = json.dumps([part or "" for part in binding])
        _write_whole(self._bindings(exchange) / f"{hashlib.sha256(text.encode()).hexdigest()}.bound", text)

    def get_table(self, exchange: str) -> list[Any]:
        bindings = self._bindings(exchange).glob("*.bound")
        return [filesystem.exchange_queue_t(*json.loads(each.read_text())) for each in bindings]

    def _put(self, queue: str, payload: Any, **_: Any) -> None:  # type: ignore[override]
        _write_whole(self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.msg", dumps(payload))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for message in self._messages(queue):
            try:
                text = message.read_text()
                message.unlink()  # succeeds for one reader only
            except FileNotFoundError:
                continue
            return json.loads(text)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for message in messages:
            message.unlink(missing_ok=True)
        return len(messages)


def _write_whole(path: Path, text: str) -> None:
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(text)
    draft.rename(path)


class Transport(filesystem.Transport):
    Channel = Channel
    polling_interval = 0.05
