"""The files that go with a message to people: those that it links to, and those that its jobs have made."""

import os
import posixpath
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Min
from django.utils import timezone

from jobs.files.workspace import MOUNT_POINT, FileError, FileView, Workspace
from jobs.models import Run
from jobs.text.markup import paths_in

MAX_FILES, MAX_FILE_BYTES = 10, 50_000_000


def paths_for(markdown: str, jobs: Iterable[Run]) -> list[str]:
    made = [(job.result or {}).get("path") for job in jobs if job.kind in ("demo", "visual")]
    return list(dict.fromkeys(map(plain_path, [*paths_in(markdown), *filter(None, made)])))


def plain_path(path: str) -> str:
    """One spelling for the several in which a model may link to a file."""
    return posixpath.normpath(path.removeprefix(f"{MOUNT_POINT}/"))


def own_until(run: Run, files: Workspace) -> datetime | None:
    """If an ended run shares these files with its task's later runs, a change after this is theirs."""
    if not run.finished_at or files.id == run.pk or not run.task_id:
        return None
    later = Run.objects.filter(task=run.task_id, dry_run=False, started_at__gte=run.finished_at)
    return later.aggregate(first=Min("started_at"))["first"] or timezone.now()


def size_of(files: Workspace, path: str, as_of: datetime | None = None) -> int:
    with files.view(path) as content:
        return len(_sendable(content, path, as_of))


def content_of(files: Workspace, path: str, as_of: datetime | None = None) -> bytes:
    with files.view(path) as content:
        return _sendable(content, path, as_of)[:]


def _sendable(content: FileView, path: str, as_of: datetime | None) -> FileView:
    if as_of and os.fstat(content.descriptor).st_mtime > as_of.timestamp():
        raise FileError(f"{path} has been changed since this run ended.")
    if not 0 < len(content) <= MAX_FILE_BYTES:
        raise FileError(f"{path} is empty, or larger than {MAX_FILE_BYTES // 10**6} MB.")
    return content
