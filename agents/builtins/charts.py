"""The `chart` tool, which draws a data file, so that no model has to retype its numbers."""

import json
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from agents.isolation.readers import Unreadable, run_reader
from agents.tools.registry import Call, ToolError, tool
from jobs import extras
from jobs.schemas import Text
from jobs.threads import uncancelled

CPU_SECONDS = 30

Columns = Annotated[
    list[str],
    Field(min_length=1, max_length=10),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


@tool(effect="local", repeatable=True, files="write", timeout=180, exposes=False, activity="Drawing {path}")
async def chart(
    call: Call,
    path: Text,
    x: str,
    y: Columns,
    kind: Literal["bar", "stacked", "line", "scatter", "pie"] = "bar",
    by: str = "",
    title: str = "",
    save_as: str = "",
) -> str:
    """Draw columns of a CSV or xlsx file as a PNG. `by` is a column that splits one `y` into series."""
    extras.require("charts")
    if (by and len(y) > 1) or (kind == "pie" and (by or len(y) > 1)):
        raise ToolError("Give one `y` with `by`, and one `y` and no `by` for a pie.")
    if save_as and not save_as.lower().endswith(".png"):
        raise ToolError("Give a `save_as` that ends in .png.")
    if len(order := json.dumps({"kind": kind, "x": x, "y": y, "by": by, "title": title})) > 10_000:
        raise ToolError("The title or a column's name is too long.")
    files = call.conversation.files
    content = await uncancelled(files.read, path)
    try:
        made = await run_reader("agents.isolation.charts.drawing", order, given=content, seconds=CPU_SECONDS)
    except Unreadable as reason:
        raise ToolError(f"{path} {reason}.") from None
    missing, _, png = made.partition(b"\n")
    save_as = save_as or str(PurePosixPath(path).with_suffix(".png"))
    await uncancelled(files.write, save_as, png)
    remark = f" No installed font has {missing.decode()}, so boxes show in their place." if missing else ""
    return f"Saved {save_as}.{remark}"
