"""From what a tool returns to what the model is shown."""

import hashlib
import json
from dataclasses import replace

import toon_format
from pydantic_core import to_jsonable_python

from agents.models import Conversation
from agents.tools.registry import Output
from agents.workspace import workspace_of
from jobs.text import head_and_tail, storable

RESULT_LENGTH = 30_000


def as_output(value: object, toon: bool) -> Output:
    if isinstance(value, Output | str):
        return value if isinstance(value, Output) else Output(value)
    data = to_jsonable_python(value, fallback=str)
    is_table = isinstance(data, list) and len(data) > 1 and all(isinstance(row, dict) for row in data)
    return Output(toon_format.encode(data) if toon and is_table else json.dumps(data, ensure_ascii=False))


def cut_down(output: Output, conversation: Conversation, length: int) -> Output:
    """Named by its content, so that the same result reads the same."""
    whole = storable(output.text).encode()
    name = f"results/{hashlib.sha256(whole).hexdigest()[:16]}.txt"
    path = workspace_of(conversation) / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(whole)
    return replace(
        output, text=f"[The whole result is in the workspace: {name}]\n{head_and_tail(output.text, length)}"
    )
