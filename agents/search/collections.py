"""Changing a collection's files. Each change has a run of the `index` job follow it."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet

from agents.models import Collection, CollectionState
from agents.search.index import Index
from agents.search.indexing import Backlog
from jobs.conf import conf
from jobs.db.guard import locked
from jobs.files import uploads
from jobs.files.workspace import BLOCK, MAX_FILE_BYTES, Readable, TooLarge
from jobs.models import Run
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run

INDEX = "index"  # the job


def store(
    collection: Collection, path: str, content: Readable, size: int | None, trusted: bool, by: int
) -> bool:
    """Write a file, and return whether it is new. `by` is the user whose run indexes it."""
    with _changing(collection, by):
        is_tight = not _reserve(collection, [MAX_FILE_BYTES if size is None else size], path)
        return uploads.store(collection.files, path, content, trusted, if_room=is_tight)


def store_all(
    collection: Collection, files: Iterable[tuple[str, bytes]], sizes: dict[str, int], trusted: bool, by: int
) -> None:
    """Write many files, or refuse them all if they do not fit. `sizes` has those of all their paths."""
    replaced = sum(max(each.size, BLOCK) for each in collection.files.files() if each.path in sizes)
    if not _reserve(collection, sizes.values(), *sizes, freed=replaced):
        raise TooLarge(f"The files do not fit: a collection holds {conf.workspace_bytes / 10**6:g} MB.")
    with _changing(collection, by):
        uploads.store_all(collection.files, files, trusted)


def remove(collection: Collection, paths: Iterable[str], by: int) -> None:
    with _changing(collection, by):
        for path in paths:
            uploads.remove(collection.files, path)


def _reserve(collection: Collection, sizes: Iterable[int], *paths: str, freed: int = 0) -> bool:
    """Count the bytes in, and say whether they surely fit. Only near the limit are the files measured."""
    folders = {path[:at] for path in paths for at, letter in enumerate(path) if letter == "/"}
    needed = sum(max(size, BLOCK) for size in sizes) + BLOCK * len(folders)
    if (used := state_of(collection).size) + needed > conf.workspace_bytes:
        _state(collection).update(size=(used := collection.files.size()))
    _state(collection).update(size=F("size") + needed)
    return used + needed - freed <= conf.workspace_bytes


@contextmanager
def _changing(collection: Collection, by: int) -> Iterator[None]:
    try:
        yield
    finally:  # a change that has failed may have got halfway
        with locked(collection.pk):
            if is_there := Collection.objects.filter(pk=collection.pk).exists():
                note_change(collection)
                start_indexing(collection, by)
        if not is_there:
            collection.files.delete()


def note_change(collection: Collection) -> None:
    state_of(collection)
    _state(collection).update(version=uuid.uuid4())


def state_of(collection: Collection) -> CollectionState:
    if state := _state(collection).first():
        return state
    with locked(collection.pk):
        if not Collection.objects.filter(pk=collection.pk).exists():
            raise Refused(f"The collection {collection} has been deleted.")
        return CollectionState.objects.get_or_create(collection_id=collection.pk)[0]


def _state(collection: Collection) -> QuerySet[CollectionState]:
    return CollectionState.objects.filter(pk=collection.pk)


def latest_run(collection: Collection) -> Run | None:
    return Run.objects.filter(pk__in=_state(collection).values("run_id")).first()


def start_indexing(collection: Collection, by: int, retry: bool = False) -> Run:
    """Wake the run that is at work, or queue one. Its lane keeps it behind one that is being aborted."""
    with locked(collection.pk):
        state_of(collection)
        run = latest_run(collection)
        if run and not run.stop and (run.input["retry"] or not retry) and lifecycle.wake(run):
            return run
        input = {"collection": str(collection.pk), "retry": retry}
        fields: dict[str, Any] = {
            "guard": collection.pk,
            "lane": f"{INDEX}:{collection.pk}",
            "title": f"Index {collection}",
        }
        run = lifecycle.enqueue(new_run(INDEX, input, principal_id=by, **fields))
        _state(collection).update(run_id=run.pk)
        return run


def is_indexed(collection: Collection) -> bool:
    """It takes no look at the files, so it costs the same however many there are."""
    version = _state(collection).values_list("version", flat=True).first()
    return version is None or str(version) == Index(collection.files).version()


def resume_indexing(collection: Collection, by: int, has_changed: bool = False) -> bool:
    """For an index that is found to be behind. Say whether a run is at work: an aborted one stays so.

    It `has_changed` if its files have in some other way than through this module, as they do in a restore.
    """
    if has_changed:
        note_change(collection)
    run = latest_run(collection)
    if not run or run.status == Run.Status.SUCCEEDED:
        run = start_indexing(collection, by)
    return not run.ended


@dataclass(frozen=True)
class Progress:
    files: int
    pending: int
    problems: dict[str, str]  # by path
    run: Run | None

    @property
    def is_at_work(self) -> bool:
        return bool(self.run and not self.run.ended)

    @classmethod
    def of(cls, collection: Collection) -> "Progress":
        run, backlog = latest_run(collection), Backlog.of(collection.files)
        outdated = {*backlog.missing, *backlog.gone}
        problems = {
            path: file.problem
            for path, file in backlog.known.items()
            if file.problem and path not in outdated
        }
        return cls(backlog.total, len(backlog.missing), problems, run)
