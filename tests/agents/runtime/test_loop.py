import threading
from itertools import pairwise

import pytest

from tests.harness.model import Step, say, stall, use
from tests.harness.stack import API_KEY
from tests.harness.waiting import until


def test_a_chat_costs_one_call_a_reply_and_keeps_its_prefix(api, model):
    chat, steps = api.chat(), [use("web_search", query="a"), say("One."), say("Two.")]
    api.ended(api.say(chat, prompt := model.script(*steps)))
    api.ended(api.say(chat, "And again."))
    bodies = [step.requests[0].body for step in steps]
    assert sum(prompt in str(request.body) for request in model.requests) == 3
    for earlier, later in pairwise(bodies):
        kept = earlier["messages"]
        assert (later["messages"][: len(kept)], later["tools"]) == (kept, earlier["tools"])


def test_every_bad_call_goes_back_to_the_model_as_an_error(api, model):
    calls = {
        "no tool named 'fetch'": ("fetch", {"url": "x"}),
        "does not have the tool web_fetch": ("web_fetch", {"url": "x"}),
        "not valid JSON": ("web_search", '{"query": "cut o'),
        "Must be a JSON object": ("web_search", "[1]"),
        "query: Input should be a valid string": ("web_search", {"query": 7}),
        "KeyError: 'raise'": ("misbehave", {"how": "raise"}),
        "did not finish in 0.3 s": ("misbehave", {"how": "hang"}),
    }
    clumsy, after = api.agent(tools=["misbehave", "web_search"]), say("Done.")
    run = api.ended(api.ask(model.script(Step(calls=list(calls.values())), after), agent=clumsy))
    assert [use["ok"] for use in run["result"]["tool_calls"]] == [False] * len(calls)
    for expected, result in zip(calls, after.requests[0].texts("tool"), strict=True):
        assert expected in result


def test_calls_that_share_an_index_or_lack_an_id_are_told_apart(api, model):
    def delta(query, **identity):
        function = {"name": "web_search", "arguments": f'{{"query": "{query}"}}'}
        return {"tool_calls": [{"function": function, **identity}]}

    deltas = [
        delta("a", index=0, id="1"),
        delta("b", index=0, id="2"),
        delta("c", index=1),
        delta("d", index=2),
    ]
    run = api.ended(api.ask(model.script(Step(deltas=deltas), say("Done."))))
    assert run["result"]["tool_calls"] == [{"tool": "web_search", "ok": True}] * 4


@pytest.mark.parametrize("fault", [429, 503, "eof", "error"])
def test_a_passing_fault_is_retried_and_leaves_no_trace_in_the_history(api, model, site, fault):
    url = site.page("Words.", kind="text/plain")
    step = Step("Looking.", [("web_fetch", {"url": url})], faults=[fault])
    run = api.ended(api.ask(model.script(step, say("Done."))))
    assert api.texts(run["conversation"], "assistant") == ["Looking.", "Done."]
    assert (len(step.requests), site.visits_to(url)) == (2, 1)


def test_a_bad_key_fails_at_once_and_is_never_shown(stack, api, model):
    step = say("Never.", faults=[401])
    run = api.ended(api.ask(model.script(step)))
    assert run["error"] == {
        "code": "provider",
        "message": "openai/scripted: HTTP 401: Scripted failure for Bearer ***",
    }
    assert (len(step.requests), run["usage"]["input_tokens"]) == (1, 0)
    assert API_KEY not in f"{api.events(run['id'])}{stack.output()}"


def test_a_model_call_has_a_time_limit(api, model):
    run = api.ended(api.ask(model.script(stall()), limits={"model_call_seconds": 0.5}))
    assert run["error"]["code"] == "timeout"


def test_text_that_postgresql_refuses_does_no_harm(api, model):
    deltas = [{"content": "a\0b \ud83d"}, {"content": "\ude00 \ud83d"}]
    run = api.ended(api.ask(model.script(use("web_search", query="\0\ud83d"), Step(deltas=deltas))))
    assert run["result"]["text"] == "a\ufffdb 😀 \ufffd"


def test_an_empty_reply_does_not_spoil_the_conversation(api, model):
    chat = api.chat()
    assert api.ended(api.say(chat, model.script(say(""))))["error"]["code"] == "provider"
    assert api.ended(api.say(chat, model.script(say("Here."))))["result"]["text"] == "Here."


def test_a_message_that_comes_during_the_last_call_is_read_by_the_same_turn(api, model):
    chat, slow = api.chat(), stall("First answer.")
    turn = api.say(chat, model.script(slow, say("Second answer.")))
    until(lambda: slow.requests)
    assert api.say(chat, "Also this.") == turn
    assert [message["text"] for message in api.list(f"conversations/{chat}/inbox/")] == ["Also this."]
    slow.gate.set()
    assert api.ended(turn)["result"]["text"] == "Second answer."
    assert [message["text"] for message in api.messages(chat)[1:]] == [
        "First answer.",
        "Also this.",
        "Second answer.",
    ]


def test_a_message_never_comes_between_a_call_and_its_result(api, model, site):
    chat, gate = api.chat(), threading.Event()
    url = site.page("Words.", kind="text/plain", gate=gate)
    turn = api.say(chat, model.script(use("web_fetch", url=url)))
    until(lambda: site.visits_to(url))
    api.say(chat, "Meanwhile.")
    gate.set()
    api.ended(turn)
    assert [message["role"] for message in api.messages(chat)] == [
        "user",
        "assistant",
        "tool",
        "user",
        "assistant",
    ]


def test_an_interrupt_closes_the_open_calls_and_starts_the_next_turn(api, model, site):
    chat, url = api.chat(), site.page(gate=threading.Event())
    first = api.say(
        chat, model.script(Step(calls=[("web_fetch", {"url": url}), ("keep_notes", {"notes": []})]))
    )
    until(lambda: site.visits_to(url))
    second = api.say(chat, model.script(say("Instead.")), when_busy="interrupt")
    assert (api.ended(first)["status"], api.ended(second)["result"]["text"]) == ("aborted", "Instead.")
    started, waiting = api.texts(chat, "tool")
    assert ("interrupted, outcome unknown" in started, "not run" in waiting) == (True, True)


def test_a_connection_gets_its_own_key_or_none_and_never_anothers(api, model):
    for name, key, header in [("keyed", "sk-own", "Bearer sk-own"), ("keyless", "", "Bearer none")]:
        api.post("connections/", name=name, base_url=f"{model.url}/{name}", api_key=key)
        step = say("Hello.")
        api.ended(api.ask(model.script(step), model=name))
        assert (step.requests[0].headers["Authorization"], step.requests[0].body["model"]) == (
            header,
            "scripted",
        )


def test_a_server_with_several_models_needs_one_named(api, model, monkeypatch):
    monkeypatch.setattr(model, "models", ["small", "large"])
    api.post("connections/", name="several", base_url=model.url)
    error = api.ended(api.ask("Hello.", model="several"))["error"]
    assert error["code"] == "not_configured"
    assert "has small, large. Set NIGHTCREW_MODEL" in error["message"]


def test_a_roles_model_is_looked_up_for_each_run(api, model):
    step = say("The brief.")
    for reference in ("openai/thorough", None):
        api.patch("roles/research/", model=reference)
        api.ended(api.start("research", question=model.script(step)))
    assert [request.body["model"] for request in step.requests] == ["thorough", "scripted"]
