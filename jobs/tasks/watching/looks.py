"""Looking at a source, and storing what is new together with the cursor."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from pydantic_core import from_json, to_json

from jobs.db.guard import locked
from jobs.db.rows import inserts, new
from jobs.models import Run, Task, Watch, WatchItem
from jobs.models.precheck import Precheck
from jobs.models.sources import (
    FIRST_ITEMS,
    Found,
    Item,
    Source,
    SourceError,
    Watched,
    WatchOptions,
    read_watch,
)
from jobs.network import TIMEOUT, FetchError, answer_from, digest_in, validators_of
from jobs.outcomes import SOURCE, Failed
from jobs.schemas import reason_of
from jobs.text.excerpts import head_and_tail
from jobs.text.storable import storable

logger = logging.getLogger(__name__)

SECONDS = 120
MAX_ITEM_BYTES = 1_000_000
CHUNK = 500
PRECHECK_FAILED = "precheck_failed"


class BytesOptions(WatchOptions):
    url: str


class Bytes(Source):
    """For a `url` precheck. It has no items: there is news while its digest is not the task's."""

    async def look(self, watched: Watched, cursor: Any) -> Found:
        async with answer_from(watched.options.url, TIMEOUT, cursor and cursor["validators"]) as answer:
            if answer.status == 304:
                return Found()
            return Found(cursor={"validators": validators_of(answer), "digest": await digest_in(answer)})


@dataclass(frozen=True)
class Look:
    """All that one look starts from."""

    task_id: UUID
    asked: tuple[Any, Any]  # the task's `watch` and `precheck`
    watched: Watched
    is_first: bool
    cursor: Any
    version: int

    @classmethod
    def of(
        cls, task_id: UUID, principal: User, asked: tuple[Any, Any], zone: str, position: Sequence[Any]
    ) -> "Look | None":
        """`position` is the stored scope, cursor and version. Return None if the task watches nothing."""
        if asked[0]:
            watched = read_watch(asked[0], principal, zone)
        elif (precheck := Precheck.read(asked[1], principal)) and precheck.url:
            watched = Watched(Bytes(), BytesOptions(url=precheck.url), principal)
        else:
            return None
        scope, cursor, version = position
        is_first = scope != watched.scope
        return cls(task_id, asked, watched, is_first, None if is_first else cursor, version or 0)

    @classmethod
    def stored(cls, task_id: UUID, principal: User) -> "Look | None":
        columns = "watch", "precheck", "timezone", "watching__scope", "watching__cursor", "watching__version"
        row = Task.objects.filter(pk=task_id).values_list(*columns).first()
        return cls.of(task_id, principal, row[:2], row[2], row[3:]) if row else None

    async def find(self) -> Found:
        async with asking():
            return await self.watched.source.look(self.watched, self.cursor)

    def is_moved_by(self, found: Found) -> bool:
        return self.is_first or bool(found.items) or found.cursor not in (None, self.cursor)

    def new_items(self, found: Found) -> list[WatchItem]:
        """Return, unsaved and oldest first, those that have not been seen."""
        scope = self.watched.scope
        listed = {_digest(scope, each.key): each for each in found.items}
        digests, items = list(listed), WatchItem.objects.filter(task=self.task_id)
        for start in range(0, len(digests), CHUNK):
            for seen in items.filter(digest__in=digests[start : start + CHUNK]).values_list(
                "digest", flat=True
            ):
                del listed[seen]
        wanted = FIRST_ITEMS if self.watched.options.first == "newest" else 0
        skipped = len(listed) - wanted if self.is_first else 0
        common = {"task_id": self.task_id, "scope": scope, "private": self.watched.source.private}
        return [
            new(
                WatchItem,
                digest=digest,
                **common,
                **{"status": "skipped"} if at < skipped else _content(each),
            )
            for at, (digest, each) in enumerate(listed.items())
        ]

    def store(self, found: Found) -> bool:
        """Return False, and store nothing, if another look or an edit of the watch has come between."""
        with locked(self.task_id):
            now = Task.objects.filter(pk=self.task_id).values_list("watch", "precheck", "watching__version")
            if [(watch, precheck, version or 0) for watch, precheck, version in now] != [
                (*self.asked, self.version)
            ]:
                return False
            inserts(WatchItem, self.new_items(found)).store()
            watch, columns = Watch(task_id=self.task_id, checked_at=timezone.now()), ["checked_at"]
            if self.is_first or found.cursor not in (None, self.cursor):
                watch.scope, watch.cursor = self.watched.scope, storable(found.cursor)
                watch.version, columns = self.version + 1, [*columns, "scope", "cursor", "version"]
            inserts(Watch, [watch], on_conflict=tuple(columns)).store()
            _forgive_source(self.task_id)
            return True

    def digest_after(self, found: Found) -> str:
        """For a `url` precheck."""
        return str((found.cursor or self.cursor)["digest"])


@asynccontextmanager
async def asking() -> AsyncIterator[None]:
    """Around a call of a source. Whatever goes wrong becomes a SourceError, and so is never "no news"."""
    try:
        async with asyncio.timeout(SECONDS):
            yield
    except (SourceError, PermissionDenied):
        raise
    except (FetchError, Failed, ValidationError) as error:
        raise SourceError(reason_of(error)) from None
    except TimeoutError:
        raise SourceError("The source took too long to answer.") from None
    except Exception as error:
        logger.exception("A source raised")
        raise SourceError(f"{type(error).__name__}: {error}") from None


def with_last_checks(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Read what `checked_at` needs in the same query."""
    return tasks.annotate(last_checked_at=F("watching__checked_at"))


def checked_at(task: Task) -> datetime | None:
    if not task.is_watching:
        return None
    known = (
        task
        if hasattr(task, "last_checked_at")
        else with_last_checks(Task.objects.filter(pk=task.pk)).first()
    )
    return getattr(known, "last_checked_at", None)


async def preview(watched: Watched) -> list[dict[str, Any]]:
    """Return the newest of what a first look finds, as a run would be given it. Nothing is stored."""
    async with asking():
        found = await watched.source.look(watched, None)
    return [_content(each)["data"] for each in found.items[-FIRST_ITEMS:]]


def _forgive_source(task_id: UUID) -> None:
    """With no news no run succeeds, so faults that were weeks apart would add up, and pause the task."""
    if (failing := Task.objects.filter(pk=task_id, failures__gt=0)).exists():
        failed = Run.objects.filter(task=task_id, status=Run.Status.FAILED, dry_run=False).order_by(
            "created_at"
        )
        if (error := failed.values_list("error", flat=True).last()) and error["code"] in (
            SOURCE,
            PRECHECK_FAILED,
        ):
            failing.update(failures=0)


def _digest(scope: str, key: str) -> str:
    return hashlib.sha256(f"{scope}{key}".encode(errors="surrogatepass")).hexdigest()[:32]


def _content(item: Item) -> dict[str, Any]:
    title = Truncator(" ".join(storable(item.title).split())).chars(200)
    text = to_json(storable({"title": title, **item.data}), fallback=str, inf_nan_mode="strings")
    data = from_json(text)
    if len(text) > MAX_ITEM_BYTES:
        data = {"title": title, "cut_short": head_and_tail(text.decode(), MAX_ITEM_BYTES // 4)}
    return {"key": storable(item.key), "title": title, "data": data}
