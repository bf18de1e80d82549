"""The files that go with a message to people: those that it links to, and those that its jobs have made."""

import posixpath
from collections.abc import Iterable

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


def size_of(files: Workspace, path: str) -> int:
    with files.view(path) as content:
        return len(_sendable(content, path))


def content_of(files: Workspace, path: str) -> bytes:
    with files.view(path) as content:
        return _sendable(content, path)[:]


def _sendable(content: FileView, path: str) -> FileView:
    if not 0 < len(content) <= MAX_FILE_BYTES:
        raise FileError(f"{path} is empty, or larger than {MAX_FILE_BYTES // 10**6} MB.")
    return content
