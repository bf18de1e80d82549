"""A run's model and bounds hold for all that continues it."""

import uuid

import pytest

from tests.harness.model import say, use
from tests.harness.waiting import until


@pytest.fixture
def own(api):
    """A model that only this test names, while the roles name others."""
    for role in "summary", "research":
        api.patch(f"roles/{role}/", model="openai/scripted")
    yield uuid.uuid4().hex
    for role in "summary", "research":
        api.patch(f"roles/{role}/", model=None)


def models_of(api, run):
    return {event["data"]["model"] for event in api.events(run, "model_call")}


def test_a_later_message_has_the_runs_model_instructions_and_bounds(api, model, own):
    bounds = {
        "model": f"openai/{own}",
        "instructions": "Be terse.",
        "within": [api.agent(tools=["list_files"])],
    }
    run = api.ended(api.ask("Hello.", **bounds))
    api.ended(api.say(run["transcript"], model.script(step := say("Hi."))))
    (request,) = step.requests
    assert (request.body["model"], request.tools) == (own, ["list_files"])
    assert "Be terse." in request.texts("system")[0]


def test_its_sub_agents_and_delegates_use_its_model(api, model, own):
    steps = use("research", question="Tides?"), use("delegate", prompt="Count.", agent=api.agent())
    run = api.ended(api.ask(model.script(*steps), model=f"openai/{own}"))
    assert [models_of(api, job["id"]) for job in api.list("runs/", parent=run["id"])] == [
        {f"openai/{own}"}
    ] * 2


def test_its_summary_is_written_by_its_model(api, model, own):
    chat = api.ended(
        api.ask("Hello.", model=f"openai/{own}", agent=api.agent(tools=[], context_tokens=2000))
    )["transcript"]
    for _ in range(5):
        api.ended(api.say(chat, "plain words " * 100))
    summary, *_ = until(
        lambda: [each for each in api.list("runs/", kind="summary") if each["input"]["conversation"] == chat]
    )
    api.ended(summary["id"])
    assert models_of(api, summary["id"]) == {f"openai/{own}"}
