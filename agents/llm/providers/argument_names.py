"""Other names for arguments such as `$top` and `filter[id]`, over which Anthropic refuses a whole request.

Only the model sees them. A stored call has the tool's own names.
"""

import json
import re
from typing import Any, NamedTuple

from agents import schemas
from agents.catalog import Tool
from agents.llm.types import Json, Reply, Request

PLAIN, NOT_PLAIN = re.compile(r"[a-zA-Z0-9_.-]{1,64}"), re.compile(r"[^a-zA-Z0-9_.-]+")
USED = "argument_names"  # in a reply's `opaque`: for each tool, the other names that the model wrote


class Renaming(NamedTuple):
    names: dict[str, str]  # from the tool's own name to the plain one
    parameters: Json


def renaming_of(tool: Tool) -> Renaming:
    """It is kept on the tool, as a cached property is."""
    if "renaming" not in (kept := vars(tool)):
        schema = tool.sent_parameters
        names = _plain_names(schemas.property_names(schema))
        kept["renaming"] = Renaming(names, schemas.with_names(schema, names) if names else schema)
    renaming: Renaming = kept["renaming"]
    return renaming


def _plain_names(own: set[str]) -> dict[str, str]:
    names, taken = {}, set(own)
    for name in sorted(each for each in own if not PLAIN.fullmatch(each)):
        plain = stem = NOT_PLAIN.sub("_", name).strip("_")[:58] or "argument"
        count = 1
        while plain in taken:
            plain = f"{stem}_{(count := count + 1)}"
        names[name] = plain
        taken.add(plain)
    return names


def restore(request: Request, reply: Reply) -> None:
    """Give the reply's arguments the names that their tools know."""
    for call in reply.calls:
        for tool in (*request.tools, *request.late_tools):
            if tool.name == call["tool"] and (names := renaming_of(tool).names):
                schema, used = tool.sent_parameters, dict[str, str]()
                try:
                    arguments = _restored(json.loads(call["arguments"]), [schema], schema, names, used)
                except (ValueError, RecursionError):
                    break  # the model is told when the call is run
                if used:
                    call["arguments"] = json.dumps(arguments, ensure_ascii=False)
                    reply.opaque.setdefault(USED, {}).setdefault(tool.name, {}).update(used)


def _restored(value: Any, parts: list[Any], root: Json, names: dict[str, str], used: dict[str, str]) -> Any:
    """Follow the schema, so that the keys of a free-form object stay as they were written."""
    if not isinstance(value, list | dict):
        return value
    parts = schemas.alternatives(parts, root)
    if isinstance(value, list):
        items = [each for part in parts for each in schemas.for_items(part)]
        return [_restored(each, items, root, names, used) for each in value]
    declared = [part["properties"] for part in parts if isinstance(part.get("properties"), dict)]
    others = [each for part in parts for each in schemas.for_other_keys(part)]
    own = {names[name]: name for each in declared for name in each if name in names}
    restored = {}
    for key, inner in value.items():
        name = own[key] if key in own and own[key] not in value else key
        used |= {name: key} if name != key else {}
        inside = [each[name] for each in declared if name in each] or others
        restored[name] = _restored(inner, inside, root, names, used)
    return restored


def as_written(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): as_written(inner, names) for key, inner in value.items()}
    return [as_written(each, names) for each in value] if isinstance(value, list) else value
