import base64
import json

import pytest

from tests.harness.model import TOKENS_CACHED, TOKENS_IN, Refusal, Step, say, stall, use
from tests.harness.samples import PNG
from tests.harness.stack import API_KEY, Stack

ATTACHMENT = f"data:image/jpeg;base64,{base64.b64encode(PNG).decode()}"


def refusal(message, status=400, **headers):
    return Refusal(status, {"error": {"message": message}}, headers)


def test_a_conversation_changes_provider_midway_and_back(api, model):
    agent = api.agent(model="openai/scripted", effort="low", temperature=0.5, max_output_tokens=99)
    odd_id = {
        "tool_calls": [{"index": 0, "id": "functions.x:0", "function": {"name": "no such", "arguments": "{"}}]
    }
    steps = [
        Step(deltas=[odd_id]),
        say("Odd."),
        Step("Looking.", [("web_search", {"query": "q"})], reasoning="Hm."),
    ]
    steps += [say("Found."), say("Back.")]
    chat, runs = api.chat(agent), []
    for text, name in [(model.script(*steps), "openai"), ("Go on.", "anthropic"), ("And on.", "openai")]:
        api.patch(f"agents/{agent}/", model=f"{name}/scripted")
        runs.append(api.ended(api.say(chat, text if text != "Go on." else model.script(*steps[2:]))))
    assert [run["result"]["text"] for run in runs] == ["Odd.", "Found.", "Back."]
    assert (runs[1]["usage"]["input_tokens"], runs[1]["usage"]["cached_tokens"]) == (
        2 * TOKENS_IN,
        2 * TOKENS_CACHED,
    )

    first, anthropic, last = (steps[n].requests[0].body for n in (0, 3, 4))
    assert (first["reasoning_effort"], first["temperature"], first["max_tokens"]) == ("low", 0.5, 99)
    assert (anthropic["output_config"], anthropic["max_tokens"]) == ({"effort": "low"}, 99)
    thinking, redacted, *rest = anthropic["messages"][-2]["content"]
    assert (thinking, redacted["data"]) == (
        {"type": "thinking", "thinking": "Hm.", "signature": "SIG"},
        "SEALED",
    )
    assert [block["type"] for block in rest] == ["text", "tool_use"]
    assert all(
        "cache_control" in block
        for block in (anthropic["system"][0], anthropic["messages"][-1]["content"][-1])
    )
    assert "Hm." not in json.dumps(last)


def test_reasoning_streams_apart_from_the_answer(api, model):
    chat, reply = api.chat(), stall("Yes.", reasoning="Hm.")
    with api.stream(f"conversations/{chat}/events/") as stream:
        run = api.say(chat, model.script(reply))
        first = next(frame for frame in stream if "id" not in frame)
    reply.gate.set()
    assert (first["event"], first["data"]["text"], api.ended(run)["result"]["text"]) == (
        "reasoning",
        "Hm.",
        "Yes.",
    )
    assert api.messages(chat)[-1]["reasoning"] == "Hm."


@pytest.mark.parametrize("connection", ["openai", "anthropic"])
def test_images_reach_the_model_from_messages_and_tools(api, model, site, connection):
    chat, after = api.chat(api.agent(model=f"{connection}/scripted")), say("Two pictures.")
    prompt = model.script(
        use("web_fetch", url=(url := site.page(PNG, kind="application/octet-stream"))), after
    )
    api.ended(api.say(chat, f"{prompt}\n{url}", attachments=[ATTACHMENT]))
    assert json.dumps(after.requests[0].body).count("image/png") == 2


def test_a_model_with_no_vision_is_told_so_and_asked_only_once(api, model):
    chat = api.chat(api.agent(model="openai/blind"))
    first, second = say("I cannot see it.", faults=[refusal("image input is not supported", 500)]), say("No.")
    run = api.ended(api.say(chat, model.script(first, second), attachments=[ATTACHMENT]))
    api.ended(api.say(chat, "Now?"))
    assert api.events(run["id"], "model_call")[0]["data"]["kind"] == "no_vision"
    assert ["1 image(s) left out" in each.texts("user")[0] for each in first.requests + second.requests] == [
        False,
        True,
        True,
    ]


def test_an_attachment_that_is_no_image_is_refused(api):
    answer = api.http.post(
        f"conversations/{api.chat()}/messages/", json={"text": "x", "attachments": ["data:;base64,AAAA"]}
    )
    assert list(answer.json()["errors"]) == ["attachments"]


def test_stale_thinking_is_dropped_when_anthropic_objects(api, model):
    stale = refusal(
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    )
    after = say("Done.", faults=[stale, refusal("thinking.block_binding: Extra inputs are not permitted")])
    thinker = Step(calls=[("keep_notes", {"notes": ["n"]})], reasoning="Hm.")
    assert api.ended(api.ask(model.script(thinker, after), model="anthropic/strict"))["status"] == "succeeded"
    sent = [json.dumps(request.body) for request in after.requests]
    assert [("SIG" in body, "drop_block" in body) for body in sent] == [
        (True, False),
        (True, True),
        (False, False),
    ]


@pytest.mark.parametrize(("faults", "calls"), [([503] * 4, 4), ([404], 1)])
def test_the_fallback_takes_over_visibly(api, model, faults, calls):
    first, second = Step(calls=[("web_search", {"query": "q"})], faults=faults), say("Done.")
    run = api.ended(api.ask(model.script(first, second), agent=api.agent(fallback="anthropic/spare")))
    assert [each.body["model"] for each in first.requests + second.requests] == ["scripted"] * calls + [
        "spare"
    ] * 2
    assert api.events(run["id"], "fallback")[0]["data"]["model"] == "anthropic/spare"


def test_a_bad_key_is_not_hidden_by_the_fallback(api, model):
    run = api.ask(model.script(say("Never.", faults=[401])), agent=api.agent(fallback="anthropic/spare"))
    assert api.ended(run)["error"]["code"] == "provider"


def test_a_reply_that_runs_into_the_limit_on_output_is_marked(api, model):
    assert api.ended(api.ask(model.script(say("And th", finish="length"))))["result"]["cut_short"]


def test_traffic_is_recorded_only_on_request_and_the_operators_ceiling_holds(api, migrated):
    assert api.http.get(f"runs/{api.ended(api.ask('Hello.'))['id']}/traffic/").text == ""
    with Stack(NIGHTCREW_RECORD_TRAFFIC="true", NIGHTCREW_USER_DAILY_TOKENS=100) as stack:
        stack.begin_with(migrated)
        stack.start_web()
        stack.spawn("worker")
        run = stack.api.ended(stack.api.ask(stack.model.script(say("Hi.", faults=[503]))))
        traffic = stack.api.http.get(f"runs/{run['id']}/traffic/").text
        assert [next(iter(json.loads(line))) for line in traffic.splitlines()][:4] == [
            "sent",
            "error",
            "sent",
            "received",
        ]
        assert API_KEY not in traffic
        assert stack.api.ended(stack.api.ask("Again."))["error"]["code"] == "budget"
        other = stack.user("other")
        assert other.ended(other.ask("Hello."))["status"] == "succeeded"
