"""A run's scratch folder, for downloads and what is derived from them. It is deleted when the run ends."""

import asyncio
import hashlib
import shutil
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from weakref import WeakValueDictionary

from django.db import transaction
from django.dispatch import receiver

from agents.isolation.readers import Unreadable
from jobs.conf import conf
from jobs.models import Run
from jobs.signals import concerning, run_finished
from jobs.threads import uncancelled

T = TypeVar("T")

MAX_BYTES = 1_000_000_000

_locks: WeakValueDictionary[tuple[uuid.UUID, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class Scratch:
    run: uuid.UUID

    @property
    def root(self) -> Path:
        return conf.home.joinpath("scratch", str(self.run))

    def about(self, subject: str, suffix: str) -> Path:
        return self.root / f"{hashlib.sha256(subject.encode(errors='replace')).hexdigest()[:32]}{suffix}"

    def lock(self, subject: str) -> asyncio.Lock:
        """Return a lock for the subject, so that concurrent calls do not repeat the same work."""
        return _locks.setdefault((self.run, subject), asyncio.Lock())

    @asynccontextmanager
    async def draft(self) -> AsyncIterator[BinaryIO]:
        """Yield a temporary file, which is deleted unless it is passed to `keep`."""
        path = self.root / f"{uuid.uuid4().hex}.draft"
        try:
            with await uncancelled(self._create, path) as file:
                yield file
        finally:
            await uncancelled(partial(path.unlink, missing_ok=True))

    async def keep(self, draft: BinaryIO, path: Path) -> None:
        await uncancelled(draft.flush)
        await uncancelled(Path(draft.name).replace, path)

    async def write(self, path: Path, content: bytes) -> None:
        async with self.draft() as draft:
            await uncancelled(draft.write, content)
            await self.keep(draft, path)

    def _create(self, path: Path) -> BinaryIO:
        self.root.mkdir(parents=True, exist_ok=True)
        size = 0
        for each in self.root.iterdir():
            with suppress(FileNotFoundError):
                size += each.stat().st_size
        if size > MAX_BYTES:
            raise Unreadable(f"does not fit: a run keeps {MAX_BYTES // 10**6:,} MB of what it has fetched")
        return path.open("x+b")


@receiver(run_finished, dispatch_uid="nightcrew.clear_scratch")
@concerning(lambda run: Scratch(run.pk).root.exists())
def clear_scratch(run: Run, **_: Any) -> None:
    transaction.on_commit(partial(_clear, Scratch(run.pk).root), robust=True)


def _clear(folder: Path) -> None:
    """Delete the scratch folders of all ended runs, including any that a dead process left behind."""
    if folder.exists():
        folders = {each.name: each for each in folder.parent.glob("????????-????-????-????-????????????")}
        live = Run.objects.live().filter(pk__in=folders).values_list("pk", flat=True)
        for name in folders.keys() - set(map(str, live)):
            shutil.rmtree(folders[name], ignore_errors=True)
