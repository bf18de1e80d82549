"""What each protocol sends for effort, output schemas, tools' schemas and images."""

import base64
import io
import json

import jsonschema
import pytest
from PIL import Image

from agents import schemas
from agents.catalog import TOOLS
from agents.llm.providers import PROTOCOLS, adapt, protocol_for
from agents.llm.providers.errors import ProviderError
from agents.llm.types import Endpoint, Request
from agents.models import Connection, Message
from agents.models.choice import Tuning
from agents.schemas import for_tool
from tests.harness.model import TOKENS_CACHED, TOKENS_IN, Refusal, Step, say

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
NO_XHIGH = "This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium."
NOT_OFF = '"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive".'


def sent_after(protocol, effort, *refusals, model="m"):
    endpoint, known = Endpoint("c", "http://server", model, "", protocol=protocol, tuning=Tuning(effort)), {}
    request = Request("", [Message(role="user", text="Hi.")], [TOOLS["map_rows"]])
    for refusal in refusals:
        assert adapt(endpoint, request, ProviderError(refusal, "refused"), known), refusal
    return PROTOCOLS[protocol_for(endpoint, known)].body_for(endpoint, request, known)


@pytest.mark.parametrize(
    ("effort", "refusals", "thinking", "sent_effort"),
    [
        ("", [], None, None),
        ("high", [], ADAPTIVE, "high"),
        ("none", [], {"type": "disabled"}, None),
        (
            "none",
            ['To turn thinking off on this model, send "between_tools".'],
            {"type": "between_tools"},
            None,
        ),
        ("none", [NOT_OFF], ADAPTIVE, "low"),
        ("max", ["This model does not support effort level 'max'."], ADAPTIVE, "xhigh"),
        ("xhigh", [NO_XHIGH], ADAPTIVE, "high"),
        (
            "medium",
            [
                "adaptive thinking is not supported on this model",
                "This model does not support the effort parameter.",
            ],
            {"type": "enabled", "budget_tokens": 8192},
            None,
        ),
    ],
)
def test_claude_gets_the_nearest_effort_that_it_takes(effort, refusals, thinking, sent_effort):
    body = sent_after("anthropic", effort, *refusals)
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (thinking, sent_effort)


def test_a_claude_that_thinks_unasked_shows_its_reasoning_and_has_room_for_it():
    new, old = (sent_after("anthropic", "", model=name) for name in ("claude-sonnet-5-5", "claude-haiku-4-5"))
    assert (new["thinking"], new["max_tokens"], "thinking" in old) == (ADAPTIVE, 64_000, False)
    assert sent_after("anthropic", "", "max_tokens: 64000 > 8192, which is the maximum")["max_tokens"] == 8192


@pytest.mark.parametrize(
    ("effort", "refusal", "reasoning"),
    [
        (
            "max",
            "'max' is not supported. Supported values are: 'none', 'low', 'high', and 'xhigh'.",
            "xhigh auto",
        ),
        ("none", "'none' is not supported. Supported values are: 'low', 'medium', and 'high'.", "low auto"),
        ("high", "Your organization must be verified to generate reasoning summaries.", "high"),
        ("high", "Unsupported parameter: 'reasoning.effort' is not supported with this model.", ""),
    ],
)
def test_openai_gets_the_nearest_effort_that_it_takes(effort, refusal, reasoning):
    assert " ".join(sent_after("responses", effort, refusal).get("reasoning", {}).values()) == reasoning


def test_a_model_that_takes_tools_only_by_responses_keeps_its_reasoning():
    refusal = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    assert sent_after("chat_completions", "high", refusal)["reasoning"]["effort"] == "high"
    assert (
        sent_after("chat_completions", "high", refusal, "HTTP 404: Not Found", refusal)["reasoning_effort"]
        == "none"
    )


def test_responses_is_the_default_at_openai_alone():
    addresses = [
        "",
        "https://eu.api.openai.com/v1",
        "https://api.openai.com.example/v1",
        "http://localhost:1/v1",
    ]
    assert [Connection(base_url=each).protocol_in_use for each in addresses] == ["responses"] * 2 + [
        "chat_completions"
    ] * 2


def test_a_conversation_goes_through_every_protocol_and_reasoning_goes_back_to_its_own(scripted, open_chat):
    talk, sealed = open_chat(effort="high"), []
    for protocol in ("responses", "anthropic", "chat_completions", "responses"):
        Connection.objects.update(protocol=protocol, default_model=protocol)
        run = talk(scripted.script(Step("Looking.", [("list_files", {})], reasoning="Hm."), say("None.")))
        assert (run.result["text"], run.input_tokens, run.cached_tokens) == (
            "None.",
            2 * TOKENS_IN,
            2 * TOKENS_CACHED,
        )
        assert run.messages.filter(reasoning="Hm.").count() == 1
        sealed.append(json.dumps(scripted.requests[-1].body).count('"encrypted_content": "SEALED"'))
    assert sealed == [1, 0, 0, 2]


SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
CLOSED = {
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
    "additionalProperties": False,
}


def enforced(request):
    body = request.body
    named = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get("format")
    return (named or body.get("output_config", {}).get("format") or {}).get("schema")


@pytest.mark.parametrize("protocol", ["chat_completions", "responses", "anthropic"])
def test_the_provider_enforces_an_output_schema_and_the_check_stays_behind_it(
    scripted, at_makers, ask, protocol
):
    Connection.objects.update(protocol=protocol)
    run = ask(say('{"n": 0}'), say('{"n": 1}'), input={"output_schema": SCHEMA})
    assert (run.result["output"], list(map(enforced, scripted.requests))) == ({"n": 1}, [CLOSED] * 2)


def test_a_server_whose_grammar_would_stop_tool_calls_gets_the_schema_only_for_a_repair(scripted, ask):
    repair = say('{"n": 1}', faults=[Refusal(400, {"error": "response_format is not supported with tools"})])
    assert ask(say("One."), repair, input={"output_schema": SCHEMA}).result["output"] == {"n": 1}
    assert list(map(enforced, scripted.requests)) == [None, CLOSED, None]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "items": SCHEMA},
        {"type": "object"},
        {"type": "object", "properties": {"any": {}}},
        {"type": "object", "properties": {"child": {"$ref": "#"}}},
        SCHEMA | {"additionalProperties": {"type": "string"}},
    ],
)
def test_a_schema_that_closing_would_narrow_is_not_enforced(schema):
    assert schemas.for_output(schema) is None


def branch(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
UNIONS = {
    "required alone": (
        branch(a=TEXT, b=TEXT) | {"required": [], "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [],
    ),
    "objects": ({"oneOf": [branch(id=TEXT, a=TEXT), branch(id=NUMBER, b=TEXT)]}, ["id"]),
    "references": (
        {"allOf": [{"$ref": "#/$defs/A"}, branch(b=TEXT)], "$defs": {"A": branch(a=TEXT)}},
        ["a", "b"],
    ),
}


@pytest.mark.parametrize("case", UNIONS)
def test_a_union_at_the_top_becomes_one_object_that_takes_all_that_it_took(case):
    original, required = UNIONS[case]
    sent = schemas.for_tool(original)
    assert (sent["type"], sent.get("required", []), {"a", "b"} <= sent["properties"].keys()) == (
        "object",
        required,
        True,
    )
    assert not sent.keys() & {"anyOf", "oneOf", "allOf", "$defs"}
    for arguments in ({"a": "x"}, {"id": "1", "a": "x"}, {"id": 1, "b": "x"}, {"a": "x", "b": "x"}):
        if jsonschema.Draft202012Validator(original).is_valid(arguments):
            jsonschema.validate(arguments, sent)


def test_references_that_are_recursive_or_that_multiply_stay_references():
    tree = {"properties": {"root": {"$ref": "#/$defs/N"}}, "$defs": {"N": branch(next={"$ref": "#/$defs/N"})}}
    assert "N" in schemas.for_tool(tree)["$defs"]
    levels = {str(n): branch(**{name: {"$ref": f"#/$defs/{n + 1}"} for name in "abcd"}) for n in range(30)}
    assert len(json.dumps(schemas.for_tool({"$ref": "#/$defs/0", "$defs": levels}))) < 1_000_000


def test_no_built_in_tool_has_what_gemini_refuses():
    sent = json.dumps([tool.parameters for tool in TOOLS.values()])
    assert [word for word in ("$ref", "$defs", "exclusiveM") if word in sent] == []
    refusal = """Unknown name "additionalProperties" at 'tools[0].function_declarations[0].parameters'"""
    plain = sent_after("chat_completions", "", refusal)["tools"][0]["function"]["parameters"]
    assert (set(plain) <= schemas.OPENAPI, "prompt" in plain["properties"]) == (True, True)


def picture(width, height):
    Image.new("RGB", (width, height), "teal").save(file := io.BytesIO(), "PNG")
    return {"media_type": "image/png", "data": base64.b64encode(file.getvalue()).decode()}


@pytest.mark.parametrize(
    ("sizes", "sent"), [([(1280, 9000), (9, 9)], 2), ([(2400, 90)] * 25, 25), ([(9, 9)] * 110, 90)]
)
def test_images_are_fitted_to_claudes_limits(scripted, open_chat, sizes, sent):
    Connection.objects.update(protocol="anthropic")
    talk = open_chat(tools=[], context_tokens=900_000)
    for start in range(0, len(sizes), 10):
        assert (
            talk("Look.", images=[picture(*size) for size in sizes[start : start + 10]]).status == "succeeded"
        )
    assert json.dumps(scripted.requests[-1].body).count('"type": "image"') == sent


def test_no_reference_is_left_pointing_into_a_union_that_has_been_merged():
    first = {"properties": {"id": {"type": "string"}, "next": {"$ref": "#/anyOf/0"}}}
    merged = for_tool({"anyOf": [first, {"properties": {"other": {"$ref": "#/anyOf/0/properties/id"}}}]})
    assert (merged["properties"]["other"], "$ref" in repr(merged)) == ({"type": "string"}, False)
