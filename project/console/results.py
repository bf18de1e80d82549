"""Chooses how to show each field of a result. It goes by field names, so it works for plugins too."""

import json
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from agents.rehearsals.adoption import change_in, objection_to
from agents.rehearsals.compiling import COMPILE
from agents.tools.asides import for_people
from jobs.models import Run
from project.api.support.viewer import download_headers, is_navigation, viewer
from project.console.text import is_web_address

SHAPES = {
    "svg": "picture",
    "html": "page",
    **dict.fromkeys(["text", "brief", "notes"], "prose"),
    **dict.fromkeys(["output", "stdout", "stderr"], "log"),
}
ORDER = ["picture", "page", "prose", "log", "sources", "fact"]
TYPES = {"svg": "image/svg+xml", "html": "text/html"}
LITERAL_KINDS = ("sql", "prompt", "mcp_tool", "action")  # their text is not Markdown


@dataclass(frozen=True)
class Piece:
    shape: str
    name: str
    value: Any


def fields_of(run: Run) -> dict[str, Any]:
    """A plugin's result may be a list, or any other JSON."""
    return run.result if isinstance(run.result, dict) else {"value": run.result}


def pieces_of(run: Run) -> list[Piece]:
    result = fields_of(run)
    if run.kind == "action" and "text" in result:  # which is what a tool gave
        result = {"text": for_people(result["text"])}
    if run.kind in ("rehearsal", COMPILE) and "comparisons" in result:
        return [Piece("comparisons", "comparisons", result | _adoption_of(run))]
    # The timeline and the files have these.
    repeated = ["tool_calls", *(["path", "png"] if result.keys() & TYPES else [])]
    if _is_said_twice(result):  # and only the text has kept the order of its fields
        result = result | {"text": "", "output": json.loads(result["text"])}
    pieces = [
        Piece(_shape(run, name, value), name, value)
        for name, value in result.items()
        if value not in (None, "", []) and name not in repeated and (name != "cut_short" or value)
    ]
    return sorted(pieces, key=lambda piece: (ORDER.index(piece.shape), piece.name == "stderr"))


def _is_said_twice(result: dict[str, Any]) -> bool:
    """With an output schema, the text is often just the output's JSON."""
    try:
        return bool(result["output"]) and json.loads(result["text"]) == result["output"]
    except (KeyError, TypeError, ValueError, RecursionError):
        return False


def _adoption_of(run: Run) -> dict[str, Any]:
    task = run.charged_to if change_in(run) else None
    return {"task": task, "objection": task and objection_to(run, task)}


def _shape(run: Run, name: str, value: object) -> str:
    if name == "sources" and isinstance(value, list) and all(map(_is_source, value)):
        return "sources"
    if name == "text" and run.kind in LITERAL_KINDS:
        return "log"
    return SHAPES.get(name, "fact") if isinstance(value, str) else "fact"


def _is_source(source: object) -> bool:
    return isinstance(source, dict) and is_web_address(source.get("url"))


def serve_piece(request: HttpRequest, run: Run, name: str) -> HttpResponse:
    """Serve a part of the stored result. The workspace's copy may have changed since."""
    content = fields_of(run).get(name)
    if name not in TYPES or not isinstance(content, str):
        raise Http404("The result has no such part.")
    media_type = f"{TYPES[name]}; charset=utf-8"
    if is_navigation(request):
        return viewer(content.encode(), media_type, str(fields_of(run).get("title", run.kind)))
    return HttpResponse(content, headers=download_headers(media_type))
