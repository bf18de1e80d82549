"""The `map` job: one child for each input, or for each row of a file."""

import json
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing
from datetime import timedelta
from io import TextIOWrapper
from itertools import islice
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, Any, Self

from django.contrib.auth.models import User
from django.dispatch import receiver
from django.utils import timezone
from pydantic import AwareDatetime, Field, model_validator

from jobs import extras
from jobs.accounting import budgets
from jobs.conf import conf
from jobs.files import uploads
from jobs.files.lookup import workspace_of
from jobs.files.workspace import FileError, Workspace
from jobs.kinds.maps import children, workbooks
from jobs.kinds.maps.publishing import expose_results, not_copied, publish, republish
from jobs.kinds.maps.rows import SUFFIXES, Lines, rows_of
from jobs.models import Map, MapItem, Run
from jobs.outcomes import CEILING, NOT_RETRIED, Failed, Wait
from jobs.registry import JOBS, find_job, job
from jobs.runs import exposure
from jobs.schemas import Schema, Text, field_errors
from jobs.signals import concerning, run_finished
from jobs.threads import awaitable, uncancelled
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.worker.files import copy_files

MAX_INPUTS, MAX_AT_ONCE, USUAL_AT_ONCE = 10_000, 1000, 5
TOKENS_AN_ITEM, FEWEST_TOKENS = 50_000, 5_000_000
STORED_A_WRITE = 500
WORK = ("kind", "input", "file", "sheet", "inputs")
EXPOSED = (
    "Its file is among text that a stranger could have written, first from {by}. So its children open an "
    "address in a row only if it is in their agent's hosts."
)
UNSUCCESSFUL = (MapItem.Status.FAILED, MapItem.Status.ABORTED)


class MapLimits(Schema):
    tokens: int | None = Field(
        default=None,
        ge=1,
        le=10**15,
        strict=True,
        description="By default 50,000 an item, and 5 million at least.",
    )
    cost: float | None = Field(default=None, gt=0, le=1_000_000, strict=True, description="US dollars.")


class MapInput(Schema):
    kind: Text = Field(description="The job that each child does, such as agent.")
    input: dict[str, Any] = Field(default_factory=dict, description="What all children share.")
    file: Text | None = Field(default=None, description="A CSV, JSON Lines or Excel file in its workspace.")
    sheet: Text | None = Field(default=None, max_length=200, description="A workbook's first, by default.")
    workbook: bool = Field(default=False, description="Write results.xlsx even if the file is no workbook.")
    inputs: list[dict[str, Any]] | None = Field(
        default=None, max_length=MAX_INPUTS, description="Or a list, each of which is merged over input."
    )
    at_once: int | None = Field(
        default=None, ge=1, le=MAX_AT_ONCE, strict=True, description="5 by default, or 1,000 with due_by."
    )
    limits: MapLimits = Field(default_factory=MapLimits, description="For all children together.")
    due_by: AwareDatetime | None = Field(
        default=None, description="Until shortly before it, model calls go in batches, at half price."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.inputs is None) == (self.file is None):
            raise ValueError("Give either inputs or file")
        if self.file and PurePath(self.file).suffix.lower() not in (known := SUFFIXES + workbooks.SUFFIXES):
            raise ValueError(f"The name of the file must end in one of {', '.join(known)}")
        if self.sheet and not workbooks.is_workbook(self.file):
            raise ValueError("Only a workbook has sheets")
        return self


class MapResult(Schema):
    succeeded: int
    failed: int


def check_input(principal: User, input: MapInput) -> None:
    """Checks that need the database are made of the first child here, and of the others as they start."""
    with field_errors("input", "kind"):
        kind = find_job(input.kind)
    for index, own in enumerate([{}] if input.inputs is None else input.inputs):
        with field_errors("input", "input" if input.file else f"inputs.{index}"):
            (kind.parse if index else kind.validate)(principal, input.input | own)


def _can_be_dry(run: Run) -> bool:
    child = Run(kind=run.input.get("kind", ""), input=run.input.get("input", {}))
    return child.kind in JOBS and JOBS[child.kind].allows_dry(child)


def _is_priced(run: Run) -> bool:
    """Its first child stands for them all."""
    input = run.input.get("input", {}) | next(iter(run.input.get("inputs") or ()), {})
    child = Run(kind=run.input.get("kind", ""), input=input, principal_id=run.principal_id)
    return child.kind in JOBS and JOBS[child.kind].costs_money(child)


@job(
    "map",
    resumable=True,
    is_priced=_is_priced,
    can_be_dry=_can_be_dry,
    exposes=False,
    agents_work=True,
    check=check_input,
)
async def run_map(attempt: Attempt, input: MapInput) -> MapResult:
    run = attempt.run
    if not await query(_progress_of, run):
        await _store_items(attempt, input)
    while not (state := await attempt.checkpoint(_advance, run)):
        await attempt.proceed()
    if state.out:  # the last child to end wakes it
        raise Wait(timezone.now() + timedelta(hours=1))
    if children.may_start(state):
        raise Wait(timezone.now() + timedelta(seconds=5), f"{state.progress}. Waiting for room in the queue")
    return await _conclude(attempt, state)


def _advance(run: Run) -> Map | None:
    """Start some children. Return None if more can start at once."""
    state = Map.objects.get(run=run)
    if state.retries != run.retries:  # its task is trying again
        state.failed -= _reset(state)
        state.retries, state.halt = run.retries, None
    has_room = children.start_some(state, run)
    state.save()
    run.show_activity(state.progress)
    return None if has_room and children.may_start(state) else state


def _reset(state: Map) -> int:
    failed = state.items.filter(status__in=UNSUCCESSFUL).exclude(error__code__in=NOT_RETRIED)
    return failed.update(status=MapItem.Status.PENDING, child=None, result=None, error=None)


async def _store_items(attempt: Attempt, input: MapInput) -> None:
    """Store every item before any child starts."""
    run = attempt.run
    if input.workbook:
        extras.require("office")
    if run.task_id and find_job(input.kind).spends and (reason := await query(budgets.spent, run)):
        raise Failed(CEILING, reason)
    tries = await query(_earlier_tries, run)
    earlier = await query(_progress_of, tries[-1]) if tries and tries[-1].error else None
    if earlier and earlier.out:  # or those items would be done twice
        raise Wait(timezone.now() + timedelta(seconds=2), "Waiting for items of the earlier try to end")
    for each in reversed(tries):
        await copy_files(attempt, await query(workspace_of, each))
    state, total = await attempt.write(_begin, run, input), 0
    async with aclosing(_copies_of(earlier) if earlier else _new_items(attempt, state, input)) as pages:
        async for page in pages:
            for total, item in enumerate(page, total + 1):  # noqa: B020
                item.map, item.index = state, total - 1
            await attempt.checkpoint(_insert, page)
    files = Workspace(state.workspace)
    digest = await uncancelled(_digest_of, files, input.file) if input.file and not earlier else ""
    await attempt.write(_open, run, input, total, earlier, digest)


def _digest_of(files: Workspace, path: str) -> str:
    return uploads.digest_of(files.open(path))


def _is_upload(run: Run, files: Workspace, digest: str) -> bool:
    """Not if a command has run beside the map, since it could have swapped the file while that was read."""
    commands = Run.objects.filter(guard=run.guard, kind="shell")
    beside = commands.live(), commands.filter(finished_at__gte=run.started_at)
    return uploads.has(files, digest) and not any(each.exists() for each in beside)


def _insert(items: list[MapItem]) -> None:
    for item in items:
        item.pk = None
    MapItem.objects.bulk_create(items)


def is_same_work(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether a Retry with one input can keep the successes of a map with the other."""
    return all(one.get(name) == other.get(name) for name in WORK)


def _earlier_tries(run: Run) -> list[Run]:
    """The maps that this one is a Retry of, back to the last that had stored its items."""

    def is_alike(each: Run) -> bool:
        return (each.kind, each.task_id) == (run.kind, run.task_id) and is_same_work(each.input, run.input)

    tries: list[Run] = []
    while (cause := (tries[-1] if tries else run).cause) and is_alike(cause):
        tries.append(cause)
        if _progress_of(cause):
            break
    return tries


def _progress_of(run: Run) -> Map | None:
    return Map.objects.filter(run=run).exclude(total=None).first()


def _begin(run: Run, input: MapInput) -> Map:
    MapItem.objects.filter(map=run.pk).delete()  # what an earlier attempt had stored
    due_by = input.due_by or run.due_by
    may_batch = due_by and due_by > timezone.now() and find_job(input.kind).spends and not run.dry_run
    at_once = input.at_once or (MAX_AT_ONCE if may_batch else USUAL_AT_ONCE)
    state = Map(run=run, kind=input.kind, input=input.input, at_once=at_once, workspace=workspace_of(run).id)
    state.save()
    run.show_activity("Reading its items")
    return state


async def _new_items(attempt: Attempt, state: Map, input: MapInput) -> AsyncGenerator[list[MapItem], None]:
    if input.file is None:
        for start in range(0, len(inputs := input.inputs or []), STORED_A_WRITE):
            yield [MapItem(input=each) for each in inputs[start : start + STORED_A_WRITE]]
        return
    # Every row is checked before any is stored, so that a fault in the last line costs nothing.
    with TemporaryFile("w+", encoding="utf-8", dir=conf.home) as checked:
        files = Workspace(state.workspace)
        if workbooks.is_workbook(input.file):
            for remark in await _copy_sheet(files, input.file, input.sheet or "", checked):
                await attempt.write(attempt.run.record, "warning", text=f"{input.file}: {remark}")
        else:
            await _copy_rows(rows_of(files, input.file), checked)
        checked.seek(0)
        while page := await uncancelled(_page_of, checked):
            yield [MapItem(row=row.removesuffix("\n")) for row in page]


async def _copy_sheet(files: Workspace, path: str, sheet: str, into: IO[str]) -> list[str]:
    """Return remarks on how it was read."""
    try:
        file = await uncancelled(files.open, path)
    except FileError as error:
        raise Failed("input", str(error)) from None
    with file, TemporaryFile(dir=conf.home) as output:
        await workbooks.read_sheet(path, file, sheet, output)
        output.seek(0)
        cells = TextIOWrapper(output, "utf-8")
        remarks: list[str] = json.loads(await uncancelled(cells.readline))
        await _copy_rows(workbooks.rows_of_sheet(path, Lines(cells), remarks), into)
    return remarks


async def _copy_rows(rows: Generator[str, None, None], into: IO[str]) -> None:
    with closing(rows):
        while await uncancelled(lambda: into.write("".join(map("{}\n".format, _page_of(rows))))):
            pass


def _page_of(rows: Iterator[str]) -> list[str]:
    return list(islice(rows, STORED_A_WRITE))


async def _copies_of(earlier: Map) -> AsyncGenerator[list[MapItem], None]:
    for start in range(0, earlier.total or 0, STORED_A_WRITE):
        page = earlier.items.filter(index__range=(start, start + STORED_A_WRITE - 1)).order_by("index")
        yield [
            each if each.status == MapItem.Status.SUCCEEDED else MapItem(input=each.input, row=each.row)
            for each in await query(list, page)
        ]


def _open(run: Run, input: MapInput, total: int, earlier: Map | None, digest: str) -> None:
    tokens = input.limits.tokens or max(FEWEST_TOKENS, TOKENS_AN_ITEM * total)
    budgets.open_budget(run, tokens=tokens, cost=input.limits.cost, seconds=None)
    run.due_by = None if run.dry_run else input.due_by or run.due_by
    run.update(due_by=run.due_by)
    state = Map.objects.get(run=run)
    state.total, state.retries = total, run.retries
    state.succeeded = state.items.filter(status=MapItem.Status.SUCCEEDED).count()
    on_file = exposure.mark_of_files(state.workspace) if input.file else None
    state.items_mark = exposure.mark_of_runs([run]) or on_file
    state.is_upload = bool(digest) and _is_upload(run, Workspace(state.workspace), digest)
    if earlier:
        state.is_upload = earlier.is_upload
        state.items_mark, state.results_mark = earlier.items_mark or state.items_mark, earlier.results_mark
    if state.items_mark and input.file and not state.is_upload and find_job(input.kind).spends:
        run.record("warning", text=EXPOSED.format(by=state.items_mark["by"]))
    state.save()


async def _conclude(attempt: Attempt, state: Map) -> MapResult:
    result = MapResult(succeeded=state.succeeded, failed=state.failed)
    await attempt.write(expose_results, state)
    try:
        await awaitable(publish)(state)
    except FileError as error:
        raise Failed("limit", not_copied(state, error), result) from None
    if state.halt and state.succeeded < (state.total or 0):
        raise Failed(state.halt["code"], f"{state.halt['message']} {state.progress}.", result)
    if first := await query(state.items.filter(status__in=UNSUCCESSFUL).order_by("index").first):
        stopped = f", so the other {state.pending:,} were not started" if state.pending else ""
        cause = f"The first was {first}: {(first.error or {})['message'][:1000]}"
        raise Failed("children", f"{state.failed:,} of {state.total:,} failed{stopped}. {cause}", result)
    return result


@receiver(run_finished, dispatch_uid="nightcrew.finish_map")
@concerning(lambda run: run.kind == "map")
def finish_map(run: Run, **_: Any) -> None:
    """For a map that was stopped: publish what it had done, or delete the items that it was still storing."""
    if state := _progress_of(run):
        republish(state)
    else:
        MapItem.objects.filter(map=run.pk).delete()
