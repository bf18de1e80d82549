"""Files that come into a workspace from outside.

A stranger may have written one, so it exposes whoever reads it, unless a person trusts it. No model wrote
it, so for as long as it is unchanged its addresses count as given.
"""

import hashlib
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, BinaryIO, cast

from django.db.models import Exists, Q, QuerySet

from jobs.db.guard import locked
from jobs.db.statements import Select, prepared
from jobs.files.workspace import CLOCK_STEP, FileError, Readable, Workspace
from jobs.models import Exposure, Upload
from jobs.runs import exposure
from jobs.text.addresses import addresses_in, may_name
from jobs.text.encodings import decode, is_binary
from jobs.text.storable import storable

SEARCHED_FILES, SEARCHED_BYTES = 200, 20_000_000
BATCH_FILES, BATCH_BYTES = 200, 20_000_000


def store(
    workspace: Workspace, path: str, content: bytes | Readable, trusted: bool = False, *, if_room: bool = True
) -> bool:
    """Write the file, and return whether it is new."""
    path = workspace.real_path(path)
    with _marking(workspace):  # first, so that the file is never there without its mark
        upload = Upload.objects.create(workspace=workspace.id, path=storable(path), trusted=trusted)
    hashed = _Hashed(io.BytesIO(content) if isinstance(content, bytes) else content)
    try:
        is_new = workspace.write(path, hashed, if_room=if_room)
    except Exception:
        _drop(workspace, Q(pk=upload.pk))
        raise
    _in(workspace).filter(pk=upload.pk).update(digest=hashed.digest.hexdigest())
    _drop(workspace, Q(path=upload.path, pk__lt=upload.pk))
    return is_new


def store_all(workspace: Workspace, files: Iterable[tuple[str, bytes]], trusted: bool) -> None:
    """`store` for many files, in few transactions. The caller has made sure that they fit."""
    batch, size = dict[str, bytes](), 0
    for path, content in files:
        batch[storable(workspace.real_path(path))], size = content, size + len(content)
        if len(batch) == BATCH_FILES or size > BATCH_BYTES:
            _store_batch(workspace, batch, trusted)
            batch, size = {}, 0
    if batch:
        _store_batch(workspace, batch, trusted)


def _store_batch(workspace: Workspace, files: dict[str, bytes], trusted: bool) -> None:
    rows, written = [Upload(workspace=workspace.id, path=path, trusted=trusted) for path in files], 0
    with _marking(workspace):
        Upload.objects.bulk_create(rows)
    try:
        for row in rows:
            workspace.write(row.path, files[row.path], if_room=False)
            row.digest, written = hashlib.sha256(files[row.path]).hexdigest(), written + 1
    finally:
        Upload.objects.bulk_update(rows[:written], ["digest"])
        replaced = Q(path__in=[row.path for row in rows[:written]], pk__lt=rows[0].pk)
        _drop(workspace, replaced | Q(pk__in=[row.pk for row in rows[written:]]))


class _Hashed:
    """Hashes the bytes on their way in, since a command could change the file before it is read back."""

    def __init__(self, source: Readable) -> None:
        self.source, self.digest = source, hashlib.sha256()

    def read(self, size: int, /) -> bytes:
        self.digest.update(chunk := self.source.read(size))
        return chunk


def remove(workspace: Workspace, path: str) -> None:
    """Remove a file or a folder, and with it the mark of the uploads that it held."""
    real = storable(workspace.real_path(path, follow=False))
    workspace.remove(path)
    _drop(workspace, Q(path=real) | Q(path__startswith=f"{real}/"))


def trust(workspace: Workspace, path: str) -> None:
    with _marking(workspace):
        _in(workspace).filter(path=storable(path)).update(trusted=True)


def untrusted(workspace: Workspace, paths: list[str]) -> set[str]:
    found = _in(workspace).filter(trusted=False, path__in=map(storable, paths))
    return set(found.values_list("path", flat=True))


def trusted(workspace: Workspace, path: str) -> Select[Any]:
    """Finds a row if the file is a trusted upload, in a workspace where nothing exposed has written."""
    return _trusted(workspace.id, storable(workspace.real_path(path)))


@prepared
def _trusted(workspace: Any, path: Any) -> QuerySet[Upload, Any]:
    own = Upload.objects.filter(workspace=workspace)
    doubted = own.filter(Q(path=path) | Q(path=""), trusted=False)
    is_clean = ~Exists(doubted) & ~Exists(Exposure.objects.filter(pk=workspace))
    return own.filter(is_clean, path=path).values_list("pk")[:1]


def digest_of(file: BinaryIO) -> str:
    with file:
        return hashlib.file_digest(cast("io.BufferedReader", file), "sha256").hexdigest()


def has(workspace: Workspace, digest: str) -> bool:
    """Whether these are the bytes of one of its uploads."""
    return _in(workspace).filter(digest=digest).exists()


def addresses_on(workspace: Workspace, host: str) -> Iterator[str]:
    """The addresses that may be on this host, in the latest uploads that are plain text and unchanged."""
    room = SEARCHED_BYTES
    for upload in _in(workspace).order_by("-pk")[:SEARCHED_FILES]:
        with suppress(FileError), workspace.view(upload.path) as view:
            if len(view) > room or is_binary(view):
                continue
            room, content = room - len(view), view[:]
            if hashlib.sha256(content).hexdigest() == upload.digest:
                lines = [each for each in decode(content).splitlines() if may_name(each, host)]
                yield from addresses_in(lines, bare=True, cells=True)


def copy(source: Workspace, target: Workspace) -> None:
    """For a copy of the files: give the target the source's uploads and marks."""
    if source.id == target.id:
        return
    exposure.expose(exposure.mark_of(source.id), target.id)
    exposure.expose(exposure.mark_of(exposure.uploads_of(source.id)), exposure.uploads_of(target.id))
    same = ("path", "digest", "trusted")
    had = set(_in(target).values_list(*same))
    new = [each for each in _in(source).order_by("pk").values_list(*same) if each not in had]
    Upload.objects.bulk_create(
        [Upload(workspace=target.id, **dict(zip(same, each, strict=True))) for each in new], batch_size=500
    )


def expect_from_host(workspace: Workspace) -> None:
    """Before a program on the host writes there: an upload with no path stands for all that it leaves."""
    with _marking(workspace):
        Upload.objects.update_or_create({"trusted": False}, workspace=workspace.id, path="")


def written_since(workspace: Workspace, moment: datetime) -> list[Upload]:
    """Describe, as unsaved uploads, the files that a program on the host has left there."""
    found, since = [], moment - timedelta(seconds=CLOCK_STEP)
    for path in [each.path for each in workspace.files() if each.modified_at >= since][:SEARCHED_FILES]:
        with suppress(FileError):
            digest = digest_of(workspace.open(path))
            found.append(Upload(workspace=workspace.id, path=storable(path), digest=digest))
    return found


def adopt(workspace: Workspace, new: list[Upload]) -> None:
    _in(workspace).filter(path__in=[each.path for each in new]).delete()
    Upload.objects.bulk_create(new)


def _in(workspace: Workspace) -> QuerySet[Upload]:
    return Upload.objects.filter(workspace=workspace.id)


def _drop(workspace: Workspace, which: Q) -> None:
    if _in(workspace).filter(which).exists():
        with _marking(workspace):
            _in(workspace).filter(which).delete()


@contextmanager
def _marking(workspace: Workspace) -> Iterator[None]:
    """After a change of the uploads, make the mark name the first untrusted one, or take it off."""
    with locked(marked := exposure.uploads_of(workspace.id)):
        yield
        first = _in(workspace).filter(trusted=False).order_by("pk").first()
        by = first and (f"the upload {first.path}" if first.path else "a command on the host")
        exposure.replace(exposure.new_mark(by) if by else None, marked)
