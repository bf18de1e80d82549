"""The `index` job, a collection as a source for a watch, and what a collection's deletion entails."""

import asyncio
import time
from collections.abc import Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models.signals import post_delete, pre_delete, pre_save
from django.dispatch import receiver
from pydantic import Field

from agents.isolation.scratch import Scratch
from agents.models import Agent, Collection, CollectionState
from agents.search.collections import INDEX, Progress, state_of
from agents.search.folders import folder_of
from agents.search.indexing import Indexer
from agents.search.listing import visible
from jobs.db.guard import locked
from jobs.files.workspace import FileError, NoSuchFile, Workspace
from jobs.models import Run, Task, Upload
from jobs.models.sources import Found, Item, Source, SourceError, Watched, WatchOptions, source
from jobs.models.validators import InUse, before_renaming
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.runs import exposure, lifecycle
from jobs.schemas import Schema
from jobs.threads import awaitable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

QUIET_SECONDS = 0.5  # that a run waits for more, so that a stream of uploads makes one run and few updates
PROGRESS_SECONDS = 1


class IndexInput(Schema):
    collection: UUID
    retry: bool = Field(default=False, description="Read again the files that had a problem.")


class IndexResult(Schema):
    files: int
    problems: int = Field(description="The files that could not be read whole. The collection says why.")


@job(
    INDEX,
    resumable=True,
    retries=2,
    exposes=False,
    internal=True,
    not_by_hand="A collection is indexed when its files change, or by POST collections/NAME/index/.",
)
async def run_index(attempt: Attempt, input: IndexInput) -> IndexResult:
    shown_at, indexed = 0.0, None

    async def before_each(done: int, total: int) -> None:
        nonlocal shown_at
        await attempt.proceed()
        if time.monotonic() - shown_at > PROGRESS_SECONDS:
            await attempt.write(attempt.run.show_activity, f"Reading file {done + 1:,} of {total:,}")
            shown_at = time.monotonic()

    collection = Collection(pk=input.collection)
    indexer = Indexer(collection.files, Scratch(attempt.run.pk), True, input.retry, before_each)
    versions = CollectionState.objects.filter(pk=collection.pk).values_list("version", flat=True)
    try:
        while (version := await query(versions.first)) not in (None, indexed):
            await asyncio.to_thread(collection.files.made)
            await indexer.refresh(str(indexed := version))
            indexer.retry = False
            await asyncio.sleep(QUIET_SECONDS)
        progress = await awaitable(Progress.of)(collection)
    except FileError as error:
        raise Failed("error", str(error)) from None
    finally:
        if not await query(versions.exists):  # it was deleted meanwhile
            await asyncio.to_thread(collection.files.delete)
    return IndexResult(files=progress.files, problems=len(progress.problems))


class CollectionOptions(WatchOptions):
    collection: str = Field(max_length=100, description="The name of a collection that the task may use.")


@source
class CollectionSource(Source):
    """A file is an item, and is one again if other bytes replace it."""

    name = "collection"
    schema = CollectionOptions

    def check(self, watched: Watched) -> None:
        Collection.objects.require(watched.options.collection, watched.principal)

    async def look(self, watched: Watched, cursor: Any) -> Found:
        found: Found = await awaitable(self._look)(watched, cursor)
        return found

    def _look(self, watched: Watched, cursor: Any) -> Found:
        if (version := str(state_of(collection := self._collection(watched)).version)) == cursor:
            return Found()
        at, sizes = folder_of(collection).at, {each.path: each.size for each in visible(collection.files)}
        stored = Upload.objects.filter(workspace=collection.pk).exclude(digest="").order_by("pk")
        items = [
            Item(f"{digest} {path}", path, {"path": at + path, "size": sizes[path]})
            for path, digest in dict(stored.values_list("path", "digest")).items()
            if path in sizes
        ]
        return Found(items, version)

    async def files(self, watched: Watched, item: Item) -> Mapping[str, bytes]:
        collection, path = await query(self._collection, watched), item.key.partition(" ")[2]
        try:
            return {PurePosixPath(path).name: await asyncio.to_thread(collection.files.read, path)}
        except NoSuchFile:
            return {}
        except FileError as error:
            raise SourceError(str(error)) from None

    def _collection(self, watched: Watched) -> Collection:
        try:
            return Collection.objects.require(watched.options.collection, watched.principal)
        except ValidationError as error:
            raise SourceError(error.message) from None


@receiver(pre_save, sender=Collection)
def keep_name_in_use(instance: Collection, **_: Any) -> None:
    """To share one takes it from nobody."""
    if (stored := before_renaming(instance)) and stored.name != instance.name:
        _refuse_if_used(stored)
    elif stored and not instance.shared:
        _refuse_if_used(stored, keeper=instance.owner_id)


@receiver(pre_delete, sender=Collection)
def keep_collection_in_use(instance: Collection, **_: Any) -> None:
    _refuse_if_used(instance)
    with locked(instance.pk):
        for run in Run.objects.live().filter(guard=instance.pk).order_by("-created_at"):
            lifecycle.abort(run, f"The collection {instance} was deleted.")


@receiver(post_delete, sender=Collection)
def delete_files(instance: Collection, **_: Any) -> None:
    exposure.clear(instance.pk)
    transaction.on_commit(partial(Workspace.delete, instance.files))


def _refuse_if_used(collection: Collection, keeper: int | None = None) -> None:
    """Refuse if an agent or a task means this one by its name, other than those of a user who keeps it."""
    agents = Agent.objects.exclude(collections=[]).select_related("owner")
    tasks = Task.objects.filter(watch__collection=collection.name).select_related("owner", "run_as__user")
    users: list[tuple[Agent | Task, int | None]] = [
        *((each, each.owner_id) for each in agents if collection.name in each.collections),
        *((each, each.principal.pk) for each in tasks),
    ]
    for user, user_id in users:
        if (keeper is None or user_id != keeper) and collection in Collection.listed(
            [collection.name], user_id
        ):
            raise InUse(f"The collection {collection}", by=user)
