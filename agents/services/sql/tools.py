"""A database's tools: one for its tables, one that reads and one that changes."""

import csv
import io
import json
import re
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from agents.catalog import ToolError
from agents.services.sql import client
from agents.services.sql.address import NAMES, address_of
from agents.services.sql.kind import Sql
from agents.tools.downloads import SAVED
from agents.tools.previews import Preview
from agents.tools.registry import Call, Output
from agents.tools.results import AS_JSON, CUT, is_for_script
from agents.tools.services import expose_to, said_by, verb
from jobs import extras
from jobs.models import Service
from jobs.runs import exposure
from jobs.schemas import Text
from jobs.threads import uncancelled

SHOWN_ROWS, SAMPLE_ROWS, SCRIPTS_ROWS = 100, 5, 10_000
ROOM, SAMPLE_ROOM = 12_000, 2_000  # characters
KEPT_ROOM = 50_000  # of JSON, that is stored beside what a model is shown
SHORTEST_CUT = 200  # characters of a value that are always shown


def _saveable(path: str) -> str:
    if not path.lower().endswith((".csv", ".xlsx")):
        raise ValueError("Give a path that ends in .csv or .xlsx")
    return path


Statement = Annotated[Text, Field(max_length=50_000)]
SaveAs = Annotated[
    Annotated[Text, AfterValidator(_saveable)] | None,
    Field(description="A .csv or .xlsx path in the workspace, for all the rows."),
]
Match = Annotated[str, Field(max_length=1000, description="Parts of names, to see only those tables.")]


@verb(Sql, effect="read", activity="Looking at the tables of {service}")
async def tables(service: Service, call: Call, match: Match = "") -> str:
    """List the tables of the database {service}, with their columns and keys, and name its dialect."""
    arguments = {"words": re.findall(r"[^\s,%*]+", match), "room": min(ROOM, call.room)}
    found = await client.ask(service, call.principal, "tables", arguments)
    return f"{NAMES[address_of(service.base_url).dialect]}\n{found['text']}"


@verb(Sql, effect="read", activity="Querying {service}")
async def query(service: Service, call: Call, sql: Statement, save_as: SaveAs = None) -> Output | str:
    """Run one SELECT on the database {service}. You see up to 100 rows, and a script gets all, as dicts."""
    if not save_as and is_for_script(call):
        return _as_json(await client.read(service, call.principal, sql, SCRIPTS_ROWS, call.room), call.room)
    if not save_as:
        result = await client.read(service, call.principal, sql, SHOWN_ROWS)
        shown = _shown(result, min(ROOM, call.room), " Aggregate, or give save_as for all of them.")
        return Output(shown, _for_replay(result))
    files = call.conversation.files
    await uncancelled(files.real_path, save_as)  # a bad path is refused before the query is run
    with TemporaryFile() as file:
        format = save_as.lower().rpartition(".")[2]
        result = await client.save(service, call.principal, sql, SAMPLE_ROWS, format, file)
        await call.attempt.write(
            exposure.expose, call.provenance.mark or call.mark, call.conversation.workspace
        )
        file.seek(0)
        await uncancelled(files.write, save_as, file)
    return Output(f"Saved {result.status} as {save_as}.\n{_shown(result, SAMPLE_ROOM)}", {SAVED: True})


def _as_json(result: client.Result, room: int) -> str:
    """A script could not tell a part from the whole, so it gets all or an error."""
    if len(set(result.columns)) < len(result.columns):
        raise ToolError("Two columns have one name. Give each its own, with AS.")
    text = json.dumps(
        [dict(zip(result.columns, row, strict=True)) for row in result.rows], ensure_ascii=False
    )
    if result.has_more or len(text) > room:
        limit = f"{SCRIPTS_ROWS:,} rows" if result.has_more else f"{room:,} characters"
        raise ToolError(f"A script may get {limit} from a query. Aggregate, use LIMIT, or give save_as.")
    return text


def _for_replay(result: client.Result) -> dict[str, str]:
    """A compiled script is proved on the rows that it would have got, or not at all."""
    if not any(len(str(value)) > client.LONGEST_VALUE for row in result.rows for value in row):
        with suppress(ToolError):
            return {AS_JSON: _as_json(result, KEPT_ROOM)}
    return {CUT: ""}


def _preview(service: Service, call: Call, sql: str) -> Preview:
    extras.require("sql")
    from agents.services.sql._statements import summary_of  # sqlglot is slow to import

    deed, warnings = summary_of(sql, address_of(service.base_url).dialect)
    return Preview(
        f"{deed} in {service}", sql.strip(), fields=[("Database", service.name)], warnings=warnings
    )


@verb(Sql, effect="destructive", preview=_preview, exposes=False, activity="Changing {service}")
async def execute(service: Service, call: Call, sql: Statement) -> str:
    """Run one statement that changes the database {service}. A person must approve it."""
    try:
        result = await client.change(service, call.principal, sql, SHOWN_ROWS, call.before_sending)
    except ToolError:
        expose_to(service, call)  # an error may quote a row
        raise
    rows = said_by(service, call, _shown(result, min(ROOM, call.room))) if result.columns else ""
    return f"Done: {result.status}.\n{rows}".strip()


def _shown(result: client.Result, room: int, advice: str = "") -> str:
    """Return the rows that fit, as CSV. The fewer the values, the more of each is shown."""
    longest = max(SHORTEST_CUT, room // 2 // max(len(result.rows) * len(result.columns), 1))
    text, count = _line(result.columns, longest)[:room], 0
    for row in result.rows:
        if len(text) + len(line := _line(row, longest)) > room:
            break
        text, count = text + line, count + 1
    if result.has_more or count < len(result.rows):
        return f"{text}[Only the first {count} rows are shown.{advice}]"
    return f"{text}[{count} row{'s' * (count != 1)}]"


def _line(values: list[Any], longest: int) -> str:
    texts = ("NULL" if each is None else str(each) for each in values)
    csv.writer(line := io.StringIO(), lineterminator="\n").writerow(
        each if len(each) <= longest else f"{each[:longest]}…" for each in texts
    )
    return line.getvalue()
