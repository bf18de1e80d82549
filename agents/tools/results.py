"""From what a tool returns to what the model is shown."""

import hashlib
import json
from dataclasses import replace

import toon_format
from pydantic_core import to_jsonable_python

from agents.tools.registry import Output
from jobs.shortening import head_and_tail
from jobs.storable import storable
from jobs.workspace import FileError, Workspace

RESULT_LENGTH = 30_000


def as_output(value: object, toon: bool) -> Output:
    if isinstance(value, Output | str):
        return value if isinstance(value, Output) else Output(value)
    data = to_jsonable_python(value, fallback=str)
    is_table = isinstance(data, list) and len(data) > 1 and all(isinstance(row, dict) for row in data)
    return Output(toon_format.encode(data) if toon and is_table else json.dumps(data, ensure_ascii=False))


def cut_down(output: Output, files: Workspace, length: int, *, if_room: bool = True) -> Output:
    note = keep_whole(output.text, files, if_room=if_room)
    return replace(output, text=f"[{note}]\n{head_and_tail(output.text, length)}")


def keep_whole(text: str, files: Workspace, *, if_room: bool) -> str:
    """Say where it is kept. The file is named by its content, so that the same result reads the same."""
    whole = storable(text).encode()
    name = f"results/{hashlib.sha256(whole).hexdigest()[:16]}.txt"
    try:
        files.write(name, whole, if_room=if_room)
    except FileError as error:
        return f"The whole result could not be kept. {error}"
    return f"The whole result is in the workspace: {name}"
