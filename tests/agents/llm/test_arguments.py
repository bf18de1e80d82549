"""A call's arguments: names that a provider refuses, and pieces that a server sends again."""

import json
from dataclasses import replace

import pytest

from agents.catalog import TOOLS
from agents.llm import providers
from agents.llm.providers import anthropic, argument_names
from agents.llm.providers.chat_stream import Stream
from agents.llm.providers.errors import refusal
from agents.llm.types import Endpoint, Reply, Request
from agents.models import Message
from tests.harness.in_process import hang_up
from tests.harness.model import ScriptedModel, say, use

TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {
        "$top": {"type": "integer", "description": "How many."},
        "top": TEXT,
        "filter[id]": TEXT,
        "sort": {"type": "array", "items": {"anyOf": [TEXT, {"$ref": "#/$defs/order"}]}},
        "labels": {"type": "object", "additionalProperties": TEXT},
    },
    "required": ["$top"],
    "$defs": {"order": {"type": "object", "properties": {"@by": TEXT, "then": {"$ref": "#/$defs/order"}}}},
}
FREE = {"filter_id": "stays", "$top": "stays"}
WRITTEN = {"top_2": 3, "top": "t", "filter_id": "é", "sort": ["a", {"then": {"then": {"by": "b"}}}]}
MEANT = {"$top": 3, "top": "t", "filter[id]": "é", "sort": ["a", {"then": {"then": {"@by": "b"}}}]}


def tool_with(schema):
    return replace(TOOLS["read_file"], name="query", schema=lambda: schema)


def restored(tool, arguments):
    reply = Reply(calls=[{"id": "1", "tool": "query", "arguments": arguments}])
    argument_names.restore(Request("", [], late_tools=[tool]), reply)
    return reply.calls[0]["arguments"]


@pytest.mark.parametrize(
    ("protocol", "known"),
    [("anthropic", {}), ("chat_completions", {"plain_names": True}), ("responses", {"plain_names": True})],
)
def test_the_model_sees_plain_names_and_the_tool_gets_its_own(protocol, known):
    with ScriptedModel() as server:
        endpoint, reply = Endpoint("c", server.url, "m", "", protocol=protocol), Reply()
        asked = Message(role="user", text=server.script(use("query", **WRITTEN), say("Done.")))
        request = Request("Be brief.", [asked], [tool_with(SCHEMA)])
        server.call(providers.complete(endpoint, request, known, reply))
        said = Message(role="assistant", calls=reply.calls, opaque=reply.opaque | {"by": "c/m"})
        result = Message(
            role="tool", text="3", answers={"id": reply.calls[0]["id"], "tool": "query", "ok": 1}
        )
        server.call(
            providers.complete(endpoint, replace(request, messages=[asked, said, result]), known, Reply())
        )
        server.call(hang_up())
    sent = json.dumps(server.requests[0].body["tools"])
    assert ('"required": ["top_2"]' in sent, "$top: How many." in sent) == (True, True)
    assert json.loads(reply.calls[0]["arguments"]) == MEANT
    assert json.loads(server.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"]) == WRITTEN


def test_claude_behind_a_gateway_teaches_the_plain_names():
    raw = (
        "tools.0.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
    )
    error = refusal(400, {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}, {})
    request = Request("", [Message(role="user", text="Hi.")], [tool_with(SCHEMA)])
    assert providers.adapt(Endpoint("c", "http://server", "m", ""), request, error, {}) == "plain_names"


@pytest.mark.parametrize("arguments", [json.dumps(MEANT), json.dumps({"labels": FREE}), '{"top_2": ', "[1]"])
def test_own_names_free_keys_and_broken_arguments_stay_as_written(arguments):
    assert restored(tool_with(SCHEMA), arguments) == arguments


def test_names_that_would_become_the_same_stay_apart():
    own = ["名前", "住所", "a" * 70, "a" * 71, "$a", "@a"]
    tool = tool_with({"type": "object", "properties": dict.fromkeys(own, TEXT)})
    plain = list(argument_names.renaming_of(tool).parameters["properties"])
    assert all(map(argument_names.PLAIN.fullmatch, plain))
    assert list(json.loads(restored(tool, json.dumps(dict.fromkeys(plain, ""))))) == own


def by_chat_completions(reply, pieces):
    parts = [{"index": 0, "id": "1", "function": {"name": "f", "arguments": each}} for each in pieces]
    chunks = [{"choices": [{"delta": {"tool_calls": [each]}}]} for each in parts]
    return Stream(reply, Request("", [])), [*chunks, {"choices": [{"finish_reason": "tool_calls"}]}]


def by_messages(reply, pieces, first=None):
    block = {"type": "tool_use", "id": "1", "name": "f", "input": first or {}}
    deltas = [{"type": "input_json_delta", "partial_json": each} for each in pieces]
    return anthropic.Stream(reply), [
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": each} for each in deltas),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
    ]


def read(protocol, *given):
    stream, events = protocol(reply := Reply(), *given)
    stream.add(events)
    stream.end()
    return reply.calls[0]["arguments"]


@pytest.mark.parametrize("protocol", [by_chat_completions, by_messages])
@pytest.mark.parametrize(
    ("pieces", "whole"),
    [
        (['{"a"', '{"a": "b', '{"a": "bc"}'], '{"a": "bc"}'),
        (["{}", '{"a": 1}'], '{"a": 1}'),
        (["{}", "", '{"a"', ": 1}"], '{"a": 1}'),
        (['{"a"', ": 1}", '{"a": 1}'], '{"a": 1}'),
        (["{}", "{}"], "{}"),
        (['{"a": ', '{"a": 1}', "}"], '{"a": {"a": 1}}'),
        (['{"a": 1}', '{"b": 2}'], '{"a": 1}{"b": 2}'),
    ],
)
def test_arguments_that_are_sent_again_count_once(protocol, pieces, whole):
    assert read(protocol, pieces) == whole


def test_arguments_may_come_whole_at_the_start_of_a_block():
    assert read(by_messages, [], {"a": 1}) == '{"a": 1}'
