"""Having a reader work on a calendar. Each function raises Unreadable if it cannot."""

import asyncio
import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from agents.isolation.calendar.types import Edit, Listing, Occurrence, Rewrite, Viewer
from agents.isolation.readers import run_reader
from jobs.text.storable import storable

SECONDS = 30


async def list_occurrences(
    content: bytes, viewer: Viewer, start: datetime, end: datetime, query: str = ""
) -> Listing:
    found = await _ask("list", content, viewer, start=start.isoformat(), end=end.isoformat(), query=query)
    return Listing(**found | {"occurrences": [Occurrence(**each) for each in found["occurrences"]]})


async def rewrite(content: bytes, viewer: Viewer, id: str, edit: Edit, series: bool) -> Rewrite | None:
    found = await _ask("rewrite", content, viewer, id=id, edit=asdict(edit), series=series)
    return Rewrite(**found | {"before": Occurrence(**found["before"])}) if found else None


async def write_event(viewer: Viewer, uid: str, edit: Edit, rule: str) -> str:
    return str(await _ask("new", b"", viewer, uid=uid, edit=asdict(edit), rule=rule))


async def _ask(work: str, content: bytes, viewer: Viewer, **asked: Any) -> Any:
    given = b"\n".join([json.dumps({"viewer": asdict(viewer), **asked}).encode(), content])
    output = await run_reader("agents.isolation.calendar.parser", work, given=given, seconds=SECONDS)
    return await asyncio.to_thread(lambda: storable(json.loads(output)))
