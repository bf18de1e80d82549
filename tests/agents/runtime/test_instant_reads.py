"""A small file is read ahead of its commit. What changed during the model call must count all the same."""

import threading
from types import SimpleNamespace

import pytest

from tests.harness.model import Step, say
from tests.harness.waiting import until

SECRET = "The safe opens with 4711."


@pytest.fixture
def reading(api, model):
    """A turn whose model is about to ask for a file."""
    chat = api.chat(agent := api.agent(tools=["read_file"]))
    api.upload(chat, "a.txt", SECRET.encode())
    step = Step("Let me look.", [("read_file", {"path": "a.txt"})], gate=threading.Event())
    turn = api.say(chat, model.script(step, after := say("Ok.")))
    until(lambda: step.requests)
    return SimpleNamespace(agent=agent, chat=chat, step=step, after=after, turn=turn)


def calls_and_results(api, run):
    return [each["type"] for each in api.events(run) if each["type"].startswith("tool_")]


def test_a_right_that_was_taken_away_meanwhile_keeps_the_file_from_the_model(api, reading):
    api.patch(f"agents/{reading.agent}/", tools=[])
    reading.step.gate.set()
    assert api.ended(reading.turn)["result"]["tool_calls"] == [{"tool": "read_file", "ok": False}]
    assert SECRET not in f"{reading.after.requests[0].body} {api.messages(reading.chat)}"
    assert calls_and_results(api, reading.turn) == ["tool_call", "tool_result"]


def test_a_message_that_came_meanwhile_follows_the_one_result(api, reading):
    api.say(reading.chat, "Meanwhile.")
    reading.step.gate.set()
    assert api.ended(reading.turn)["result"]["tool_calls"] == [{"tool": "read_file", "ok": True}]
    assert [each["text"] for each in api.messages(reading.chat)[1:]] == [
        "Let me look.",
        SECRET,
        "Meanwhile.",
        "Ok.",
    ]
    assert calls_and_results(api, reading.turn) == ["tool_call", "tool_result"]
    assert len(reading.step.requests) == len(reading.after.requests) == 1
