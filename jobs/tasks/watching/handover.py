"""A watching task's run, before its job starts: it looks at the source, and is given its items."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from jobs.files import copies, uploads
from jobs.files.lookup import workspace_of
from jobs.files.workspace import FileError, Workspace
from jobs.models import Run, Task, Watch, WatchItem
from jobs.models.run import StartedBy
from jobs.models.sources import Found, Item, SourceError
from jobs.outcomes import NO_NEWS, PRECHECK, SOURCE, Failed
from jobs.runs import exposure
from jobs.tasks.watching import items
from jobs.tasks.watching.looks import PRECHECK_FAILED, Look, asking
from jobs.threads import awaitable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

UNSAFE = re.compile(r"[^\w.-]+")
MAPS_FILE = "items.jsonl"
NOTHING_NEW = "Its watch has nothing new."
GONE_ON = "Another run has since been given its items. Run the task now for any that are left."


@dataclass(frozen=True)
class News:
    look: Look
    found: Found  # a dry run has not stored it


async def require_news(attempt: Attempt, task: Task) -> News | None:
    """Skip the run if there is nothing for it. Return None if it is to run without items."""
    run = attempt.run
    if run.started_by == StartedBy.WATCH and not task.watch:
        raise Failed(NO_NEWS, "Its task no longer has a watch.")
    if not task.is_watching or (run.rehearses and "items" not in run.context):
        return None
    async with _failing_as(attempt, SOURCE if task.watch else PRECHECK_FAILED):
        news = await _look(attempt, task)
    if news and not news.look.asked[0]:
        run.precheck_digest = news.look.digest_after(news.found)
        if run.precheck_digest == task.precheck_digest:
            url = news.look.watched.options.url
            raise Failed(PRECHECK, f"{url} has not changed since the last run that succeeded.")
        return None
    if news and not ("items" in run.context or run.dry_run or await query(items.any_for, run)):
        raise Failed(NO_NEWS, NOTHING_NEW)
    return news


async def _look(attempt: Attempt, task: Task) -> News | None:
    run = attempt.run
    while look := await query(Look.stored, task.pk, run.principal):
        if await query(_is_checked, run, look):
            return News(look, Found())
        found = await look.find()
        if run.dry_run or await attempt.write(look.store, found):
            return News(look, found)
    return None


def _is_checked(run: Run, look: Look) -> bool:
    """Whether the run is here for items that are stored already."""
    if run.started_by == StartedBy.WATCH or "items" in run.context:
        return bool(look.asked[0])
    watch = Watch.objects.filter(pk=run.task_id)
    return (
        bool(run.scheduled_for and not look.is_first)
        and watch.filter(checked_at__gte=run.scheduled_for).exists()
    )


async def hand_over(attempt: Attempt, news: News) -> None:
    """Put the run's items in its context, which the caller stores, and their files in its workspace."""
    run = attempt.run
    if _is_repeat(run):  # it keeps what the first run was given, and uses nothing up
        kept = WatchItem.objects.filter(pk__in=run.context["watched"]["ids"]).exclude(key="")
        for item in await query(list, kept):
            await _with_files(attempt, news.look, item)
    else:
        batch = await _batch(attempt, news)
        watched = {
            "ids": [each.pk for each in batch if each.pk],
            "private": any(each.private for each in batch),
            "trusted": all(_is_trusted(news.look, each) for each in batch),
            "each": news.look.watched.options.each,
        }
        run.context |= {"watched": watched}
        # Stored now for `is_items_fault`, since fetching a file may fail.
        await attempt.write(run.update, context=run.context)
        run.context |= {"items": [await _with_files(attempt, news.look, item) for item in batch]}
    if run.kind == "map":
        lines = "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in run.context["items"])
        is_trusted = run.context["watched"].get("trusted", False)
        await _save(await query(workspace_of, run), MAPS_FILE, lines.encode(), is_trusted)


def _is_repeat(run: Run) -> bool:
    return "items" in run.context and (run.dry_run or "repeats" in run.context["watched"])


async def _batch(attempt: Attempt, news: News) -> list[WatchItem]:
    run, look = attempt.run, news.look
    most = 1 if look.watched.options.each else look.watched.source.per_run
    if run.dry_run:
        new = [item for item in await query(look.new_items, news.found) if item.data]
        batch = await query(items.next_batch, look.task_id, items.PENDING, most, new)
    elif "items" in run.context:
        batch = await attempt.write(items.take_again, run, run.context["watched"]["ids"])
    else:
        batch = await attempt.write(items.take, run, look.task_id, most)
    if not batch:
        raise Failed(NO_NEWS, GONE_ON if "items" in run.context else NOTHING_NEW)
    return batch


async def prepare_retry(attempt: Attempt) -> None:
    """A person may repeat a run that succeeded. One that carries on needs all the items in its history."""
    run = attempt.run
    watched = run.context["watched"]
    if await query(Run.objects.filter(effects=run, status=Run.Status.SUCCEEDED).exists):
        run.context |= {"watched": watched | {"repeats": True}}
    elif run.admitted and not _is_repeat(run):
        taken = await attempt.write(items.take_again, run, watched["ids"])
        if len(taken) < len(watched["ids"]):
            raise Failed(NO_NEWS, GONE_ON)


async def _with_files(attempt: Attempt, look: Look, item: WatchItem) -> dict[str, Any]:
    """Return the item as the run is given it. One from before an edit of the watch brings no files."""
    watched, paths = look.watched, list[str]()
    if item.scope == watched.scope:
        async with _failing_as(attempt, SOURCE), asking():
            files = await watched.source.files(watched, Item(item.key, item.title, item.data))
        for number, (name, content) in enumerate(files.items(), 1):
            # A stranger chose the name. Its end is kept, since that tells the file's type.
            path = copies.folder_for("items", item.digest[:8]) + f"{number}-{UNSAFE.sub('_', name)[-50:]}"
            await _save(await query(workspace_of, attempt.run), path, content, _is_trusted(look, item))
            paths.append(path)
    return dict(item.data) | ({"files": paths} if paths else {})


def _is_trusted(look: Look, item: WatchItem) -> bool:
    """An item from before an edit of the watch may have come from anywhere."""
    watched = look.watched
    return bool(watched.service and watched.service.trusted) and item.scope == watched.scope


async def _save(workspace: Workspace, path: str, content: bytes, trusted: bool) -> None:
    try:
        await awaitable(uploads.store)(workspace, path, content, trusted)
    except FileError as error:
        raise Failed("limit", f"An item's file could not be saved. {error}") from None


@asynccontextmanager
async def _failing_as(attempt: Attempt, code: str) -> AsyncIterator[None]:
    try:
        yield
    except SourceError as error:
        # The message may quote the source, and is passed on to triggers and chats.
        await attempt.write(exposure.expose, exposure.new_mark("a watched source's error"), attempt.run.pk)
        raise Failed(code, str(error)) from None
