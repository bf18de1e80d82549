"""Kombu's filesystem transport, for one machine with no Redis."""

import contextlib
import fcntl
import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from queue import Empty
from typing import Any, TextIO

from kombu.transport import filesystem
from kombu.utils.json import dumps

LASTING, TEMPORARY = ".bound", ".temporary"  # the suffixes of a binding's file


class Channel(filesystem.Channel):
    """Keeps a folder for each queue, and never shows a reader a file that is half written.

    A temporary queue, such as Flower's for events, lasts as long as the channel that declared it. That keeps
    the queue's bindings locked, so if its process is killed, the next sender finds them unlocked.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.temporary: dict[str, contextlib.ExitStack] = {}  # by queue, what removes it

    def _folder(self, queue: str) -> Path:
        return Path(self.data_folder_out, queue.replace("/", "_"))

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.msg"))

    def _bindings(self, exchange: str) -> Path:
        return Path(self.control_folder, "exchanges", f"to-{exchange}".replace("/", "_"))

    def _new_queue(self, queue: str, auto_delete: bool = False, **_: Any) -> None:
        if auto_delete and queue not in self.temporary:
            self.temporary[queue] = contextlib.ExitStack()
            self.temporary[queue].callback(shutil.rmtree, self._folder(queue), ignore_errors=True)

    def _queue_bind(self, exchange: str, routing_key: str | None, pattern: str | None, queue: str) -> None:
        """Write one file for each binding. Kombu's shared file loses bindings when two processes write."""
        text = json.dumps([routing_key or "", pattern or "", queue])
        name = self._bindings(exchange) / hashlib.sha256(text.encode()).hexdigest()
        if removal := self.temporary.get(queue):
            removal.enter_context(_written_and_locked(name.with_suffix(TEMPORARY), text))
            removal.callback(name.with_suffix(TEMPORARY).unlink, missing_ok=True)
        else:
            _write_whole(name.with_suffix(LASTING), text)

    def get_table(self, exchange: str) -> list[Any]:
        """Return the exchange's bindings, and delete the queues whose readers have died."""
        table = []
        for path in self._bindings(exchange).glob("*"):
            if path.suffix not in (LASTING, TEMPORARY):
                continue
            with contextlib.suppress(FileNotFoundError), path.open() as file:
                binding = filesystem.exchange_queue_t(*json.load(file))
                if path.suffix == LASTING or _is_locked(file):
                    table.append(binding)
                else:
                    shutil.rmtree(self._folder(binding.queue), ignore_errors=True)
                    path.unlink()
        return table

    def queue_delete(self, queue: str, *args: Any, **options: Any) -> None:
        super().queue_delete(queue, *args, **options)
        if removal := self.temporary.pop(queue, None):
            removal.close()

    def close(self) -> None:
        for queue in [*self.temporary]:
            self.queue_delete(queue)
        super().close()

    def _put(self, queue: str, payload: Any, **_: Any) -> None:  # type: ignore[override]
        with contextlib.suppress(FileNotFoundError):  # the queue has just been deleted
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
    with _written_and_locked(path, text):
        pass


@contextlib.contextmanager
def _written_and_locked(path: Path, text: str) -> Iterator[None]:
    """The file has its text and its lock before it has its name."""
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.rename(path)
        yield


def _is_locked(file: TextIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


class Transport(filesystem.Transport):
    Channel = Channel
    polling_interval = 0.05
