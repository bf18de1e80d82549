"""The files that a push would commit, as they were when the model asked for it.

A snapshot is a pack of the objects that its base commit lacks. It is kept apart from the mirror, which other
users' checkouts can read, and which is not backed up.
"""

import shutil
import tempfile
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.db.models.signals import post_delete
from django.dispatch import receiver

from agents.catalog import NoEffect
from agents.models import Question
from agents.services.git.mirror import HEADS, Mirror
from agents.services.git.program import GitFailed
from jobs.conf import conf
from jobs.models import Run, Service
from jobs.models.run import LIVE
from jobs.threads import uncancelled

ALWAYS_KEPT = timedelta(hours=3)  # longer than it can take to propose a push, or to make a granted one


@dataclass(frozen=True)
class Snapshot:
    target: str  # the branch that the change is meant for
    base: str  # the commit on that branch from which it starts
    tree: str

    @property
    def name(self) -> str:
        return f"{self.base}-{self.tree}.pack"

    def keep(self, service: Service, pack: bytes) -> None:
        (folder := _folder_of(service)).mkdir(parents=True, exist_ok=True)
        (draft := folder / f"{uuid.uuid4().hex}.draft").write_bytes(pack)
        draft.replace(folder / self.name)

    def pack(self, service: Service) -> bytes:
        try:
            return (_folder_of(service) / self.name).read_bytes()
        except FileNotFoundError:
            raise NoEffect("The files of this push are no longer kept. Have it proposed anew.") from None

    @asynccontextmanager
    async def opened(self, mirror: Mirror, pack: bytes) -> AsyncIterator[Mirror]:
        """Check the pack, and yield a view of the mirror that has it too. What that stores is thrown away."""
        if not await mirror.is_on(self.target, self.base):  # or the push would bring history that nobody saw
            raise NoEffect(
                f"The change starts from {self.base[:12]}, which is no longer on the branch {self.target}. "
                "Check the repository out again, and make the change anew."
            )
        view, objects = Mirror(mirror.service), await uncancelled(tempfile.mkdtemp)
        view.variables["GIT_OBJECT_DIRECTORY"] = objects
        try:
            await uncancelled(_borrow, Path(objects), mirror.path / "objects")
            try:
                await view.git("index-pack", "--stdin", "--strict", stdin=pack)
            except GitFailed as error:
                raise NoEffect(f"These files cannot be committed. {error}") from None
            yield view
        finally:
            await uncancelled(shutil.rmtree, objects)

    async def is_at(self, mirror: Mirror, branch: str) -> bool:
        """Whether the branch has just this change, as it has once the change has been pushed there."""
        found = await mirror.git("log", "-1", "--format=%P %T", HEADS + branch, "--")
        return found.split() == [self.base, self.tree]


def _borrow(objects: Path, lender: Path) -> None:
    (objects / "info").mkdir()
    (objects / "info/alternates").write_text(f"{lender}\n")


def prune(now: datetime) -> None:
    """Delete the snapshots that nothing can push any longer. A failed action can still be retried."""
    if not (stored := list(conf.home.glob("snapshots/*/*"))):
        return
    pushes = Question.objects.filter(tool__startswith="git__")
    has_unfinished_action = Q(action__isnull=False) & ~Q(action__status=Run.Status.SUCCEEDED)
    approved = pushes.filter(has_unfinished_action | Q(run__status__in=LIVE), approved=True)
    pinned = (pushes.open() | approved).values_list("pin__facts__snapshot", flat=True)
    needed = {Snapshot(**each).name for each in pinned if each}
    for path in stored:
        with suppress(FileNotFoundError):
            if path.name not in needed and path.stat().st_mtime < (now - ALWAYS_KEPT).timestamp():
                path.unlink()


def _folder_of(service: Service) -> Path:
    return conf.home / "snapshots" / str(service.pk)


@receiver(post_delete, sender=Service)
def delete_snapshots(instance: Service, **_: Any) -> None:
    transaction.on_commit(partial(shutil.rmtree, _folder_of(instance), ignore_errors=True))
