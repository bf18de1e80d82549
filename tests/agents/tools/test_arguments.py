import json
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync

from agents.runtime.tool_calls import invoke
from agents.tools.arguments import as_meant
from tests.harness.mcp_setup import OURS, register
from tests.harness.model import use, use_all

ITEM = {"type": "object", "properties": {"n": {"type": "integer"}, "tags": {"type": "array"}}}
LIST = {"type": "array", "items": {"$ref": "#/$defs/Item"}}
NOTHING = {"type": "null"}


def read(schema, value, required=()):
    whole = {"type": "object", "properties": {"a": schema}, "required": [*required], "$defs": {"Item": ITEM}}
    return as_meant({"a": value}, whole)


@pytest.mark.parametrize(
    ("schema", "given", "meant"),
    [
        (LIST, '[{"n": 1}]', [{"n": 1}]),
        (LIST, [{"n": None, "tags": '["x"]'}, '{"n": "2"}'], [{"tags": ["x"]}, {"n": 2}]),
        ({"anyOf": [LIST, NOTHING]}, "[]", []),
        ({"type": "object", "additionalProperties": LIST}, {"k": "[]"}, {"k": []}),
        ({"type": "boolean"}, "false", False),
    ],
)
def test_json_in_a_string_is_unpacked_at_any_depth(schema, given, meant):
    assert read(schema, given) == {"a": meant}


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        ({"type": "string"}, '["x"]'),
        ({"anyOf": [LIST, {"type": "string"}]}, "[]"),
        ({"type": ["string", "null"]}, "null"),
        ({"enum": ["1", "2"]}, "1"),
        ({}, "[1]"),
        (LIST, "[oops"),
        (LIST, '{"n": 1}'),
        ({"anyOf": [LIST, NOTHING]}, None),
        ({"$ref": "#/properties/a"}, "plain"),
        ({"type": 5, "properties": [], "required": "b", "anyOf": 1}, {"b": None}),
    ],
)
def test_what_is_allowed_or_unclear_stays_as_it_is(schema, given):
    assert read(schema, given) == {"a": given}


def test_a_null_is_left_out_only_where_the_argument_is_optional():
    assert (read(LIST, None), read(LIST, None, required="a")) == ({}, {"a": None})


def test_built_in_and_mcp_tools_take_what_was_meant(api, model):
    server, todos = register(api, argv=OURS), [{"text": "Count the crates", "status": "doing"}]
    chat = api.chat(api.agent(tools=["*", f"{server}/*"]))
    steps = use_all(
        use("write_file", path="a.json", content="[1]"),
        use("read_file", path="a.json", offset=None),
        use(f"mcp__{server}__pad", megabytes=0, streamed=None),
        use("update_todos", todos=json.dumps(todos)),
    )
    api.patch(f"mcp-servers/{server}/", effects={"*": "read"})
    assert api.results(api.say(chat, model.script(steps)))[1:3] == ["[1]", "end"]
    assert api.get(f"conversations/{chat}/")["todos"] == todos


def test_a_tools_own_timeout_is_not_taken_for_its_time_limit():
    async def ask(call):
        raise TimeoutError("The printer is not answering.")

    tool = SimpleNamespace(
        name="ask", function=ask, at_once=None, timeout=60, repeatable=True, effect="read", exposes=False
    )
    with pytest.raises(TimeoutError, match="printer"):
        async_to_sync(invoke)(tool, None, {})
