"""A map's results, in input order, as results.jsonl, results.csv and, for some, results.xlsx.

Its items are the record. The files are made from them when first needed, and again after any change.
"""

import csv
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any
from uuid import UUID

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from jobs.conf import conf
from jobs.kinds.maps.workbooks import is_workbook
from jobs.models import Map, MapItem, Run
from jobs.registry import JOBS
from jobs.text.cells import as_text_cell
from jobs.text.order import ordered_by
from jobs.text.sheets import CELL_LENGTH, is_native, write_sheet

CSV, JSON_LINES = NAMES = "results.csv", "results.jsonl"
WORKBOOK = "results.xlsx"
PAGE, MAX_COLUMNS = 200, 200
CUT = f"… [The rest is in {CSV}.]"
MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")  # as a workbook's are read


def result_names(run: Run) -> tuple[str, ...]:
    has_workbook = run.input.get("workbook") or is_workbook(run.input.get("file"))
    return (WORKBOOK, *NAMES) if has_workbook else NAMES


def is_written(state: Map) -> bool:
    """A workbook is put in place before the others."""
    return all((_folder(state) / name).exists() for name in NAMES)


def results_folder(state: Map) -> Path:
    """Return the folder that has the files, after writing them if they are missing or outdated."""
    if not is_written(state):
        with TemporaryDirectory(dir=conf.home) as drafts:
            _write(state, Path(drafts))
            if WORKBOOK in result_names(state.run):
                _write_workbook(state, Path(drafts))
            _folder(state).mkdir(parents=True, exist_ok=True)
            for name in result_names(state.run):
                Path(drafts, name).replace(_folder(state) / name)
        _delete_outdated(state)
    return _folder(state)


def _versions(map_id: UUID) -> Path:
    return conf.home / "results" / str(map_id)


def _folder(state: Map) -> Path:
    return _versions(state.pk) / str(state.version)


def _delete_outdated(state: Map) -> None:
    found = set(_versions(state.pk).iterdir())
    latest = Map.objects.only("version").filter(pk=state.pk)  # it may have changed during the writing
    for folder in found - set(map(_folder, [state, *latest])):
        shutil.rmtree(folder, ignore_errors=True)


@receiver(post_delete, sender=Map)
def delete_results(instance: Map, **_: Any) -> None:
    transaction.on_commit(partial(delete_results_of, instance.pk))


def delete_results_of(map_id: UUID) -> None:
    shutil.rmtree(_versions(map_id), ignore_errors=True)


def _write(state: Map, folder: Path) -> None:
    """The table's columns are known only after the last item, so its rows wait in a temporary file."""
    columns = dict[str, None]()
    with TemporaryFile("w+", encoding="utf-8", dir=folder) as rows:
        with (folder / JSON_LINES).open("w", encoding="utf-8") as lines:
            for item in _items(state):
                lines.write(f"{json.dumps(_line(item), ensure_ascii=False)}\n")
                cells = _cells(item)
                columns |= dict.fromkeys(cells) if len(columns) < MAX_COLUMNS else {}
                rows.write(f"{json.dumps(cells | {'error': item.error and item.error['message']})}\n")
            _sync(lines)
        names = [*islice(columns or {"index": None, "status": None}, MAX_COLUMNS), "error"]
        rows.seek(0)
        # With the byte order mark, Excel reads it as UTF-8.
        with (folder / CSV).open("w", encoding="utf-8-sig", newline="") as table:
            writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(map(_as_cell, names))
            writer.writerows([_as_cell(cells.get(name)) for name in names] for cells in map(json.loads, rows))
            _sync(table)


def _write_workbook(state: Map, folder: Path) -> None:
    """It is for a person: the sheet's own columns, then the new ones, then how each row went."""
    given, found = dict[str, None](), dict[str, None]()
    with TemporaryFile("w+", encoding="utf-8", dir=folder) as rows:
        for item in _items(state):
            row, answer = _given(item, blanks=True), _answer(item.result or {})
            for columns, cells in (given, row), (found, answer):
                columns.update(dict.fromkeys(cells) if len(columns) < MAX_COLUMNS else {})
            ending = {"item.status": _status(item), "item.error": item.error and item.error["message"]}
            rows.write(f"{json.dumps(row | answer | ending)}\n")
        names = [*[*given, *found][:MAX_COLUMNS], "item.status", "item.error"]
        rows.seek(0)
        values = ([_as_value(cells.get(name)) for name in names] for cells in map(json.loads, rows))
        with (folder / WORKBOOK).open("wb") as book:
            write_sheet(_headings(names), values, book, folder)
            _sync(book)


def _answer(result: Any) -> dict[str, Any]:
    """An object in `output` is the whole answer, which `text` only repeats."""
    if not isinstance(result, dict):
        return _flat("result", result)
    if isinstance(result.get("output"), dict):
        return _flat("result", result["output"], blanks=True)
    unsaid = {"tool_calls": None, "cut_short": result.get("cut_short") or None}
    return _flat("result", result | unsaid)


def _headings(names: list[str]) -> list[str]:
    """A column keeps its prefix only if an earlier one has its name."""
    headings: list[str] = []
    for name in names:
        short = name.partition(".")[2] or name
        headings.append(name if short.casefold() in map(str.casefold, headings) else short)
    return headings


def _sync(file: IO[Any]) -> None:
    file.flush()
    os.fsync(file.fileno())


def _items(state: Map) -> Iterator[MapItem]:
    fields = list(JOBS[state.kind].result_type.model_fields) if state.kind in JOBS else []
    for start in range(0, state.total or 0, PAGE):
        for item in state.items.filter(index__range=(start, start + PAGE - 1)).order_by("index"):
            output = item.input.get("output_schema", state.input.get("output_schema"))
            item.result = ordered_by({"required": fields, "properties": {"output": output}}, item.result)
            yield item


def _line(item: MapItem) -> dict[str, Any]:
    return {"index": item.index, "status": _status(item), "result": item.result, "error": item.error}


def _status(item: MapItem) -> str:
    return "skipped" if item.status == MapItem.Status.PENDING else item.status


def _cells(item: MapItem) -> dict[str, Any]:
    return {"index": item.index, **_given(item), "status": _status(item), **_flat("result", item.result)}


def _given(item: MapItem, blanks: bool = False) -> dict[str, Any]:
    return _flat("row", json.loads(item.row), blanks=blanks) if item.row else _flat("input", item.input)


def _flat(name: str, value: Any, depth: int = 2, blanks: bool = False) -> dict[str, Any]:
    """An object gets a column for each field, such as `result.output.label`."""
    if not (isinstance(value, dict) and depth):
        return {} if value is None and not blanks else {name: value}
    return {
        column: cell
        for key, each in value.items()
        for column, cell in _flat(f"{name}.{key}", each, depth - 1, blanks).items()
    }


def _as_cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    return as_text_cell(_as_text(value))


def _as_value(value: Any) -> Any:
    if is_native(value):
        return value
    if found := MOMENT.fullmatch(text := _as_text(value)):
        with suppress(ValueError):
            moment = (datetime if found[1] else date).fromisoformat(text)
            return moment if is_native(moment) else text
    return text[: CELL_LENGTH - len(CUT)] + CUT if len(text) > CELL_LENGTH else text or None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
