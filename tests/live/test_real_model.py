"""Checks against the real endpoint that OPENAI_BASE_URL, OPENAI_API_KEY and NIGHTCREW_MODEL name."""

from itertools import takewhile
from pathlib import Path

import pytest

from project.environment import read_dotenv
from tests.harness.site import article
from tests.harness.stack import Stack
from tests.harness.waiting import until
from tests.settings import OUTER_ENVIRONMENT

SECONDS = 600


@pytest.fixture(scope="module")
def stack():
    given = read_dotenv(Path(".env")) | OUTER_ENVIRONMENT
    endpoint = {name: given.get(name) for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "NIGHTCREW_MODEL")}
    if not (endpoint["OPENAI_BASE_URL"] or endpoint["OPENAI_API_KEY"]):
        pytest.exit("Name an endpoint with OPENAI_API_KEY or OPENAI_BASE_URL.", returncode=1)
    with Stack(**endpoint, NIGHTCREW_PLUGINS="tests.live.confinement") as stack:
        stack.start_dev()
        yield stack


def show(api, conversation):
    for message in api.messages(conversation):
        print(f"{message['role']:>9}: {message['text'][:400]!r}", *(message["calls"] or []))


def test_a_reply_is_streamed_and_metered(api):
    chat = api.chat(api.post("agents/", name="talker", tools=[])["name"])
    with api.stream(f"conversations/{chat}/events/") as stream:
        run = api.say(chat, "Say hello in one short sentence.")
        frames = list(takewhile(lambda frame: frame["event"] != "model_call", stream))
    run = api.ended(run, SECONDS)
    assert run["status"] == "succeeded", run["error"]
    assert (
        "".join(frame["data"]["text"] for frame in frames if frame["event"] == "delta")
        == run["result"]["text"]
    )
    assert run["usage"]["output_tokens"] > 0
    assert "estimated" not in api.events(run["id"], "model_call")[0]["data"]


def test_an_abort_cuts_a_reply_off(api):
    chat = api.chat(api.post("agents/", name="rambler", tools=[])["name"])
    with api.stream(f"conversations/{chat}/events/") as stream:
        run = api.say(chat, "Write a story of 2,000 words about a lighthouse.")
        next(frame for frame in stream if frame["event"] == "delta")
    api.post(f"runs/{run}/abort/")
    run = api.ended(run)
    assert (run["status"], run["usage"]["output_tokens"] > 0) == ("aborted", True)


def test_the_model_sends_out_research_and_its_steer_wakes_the_chat(api, site):
    """A small model does not call a tool every time that it is asked to, so this asks a few times."""
    url = site.page(article("Tide table", "High water is at 06:12."), path="/tides")
    api.post("agents/", name="delegator", tools=["research"], limits={"steps": 4})
    for _ in range(5):
        chat = api.chat("delegator")
        api.ended(
            api.say(chat, f"Call the research tool with this question: When is high water? Read {url}"),
            SECONDS,
        )
        if jobs := api.list("runs/", conversation=chat, kind="research"):
            break
    assert jobs, "the model never called the tool"
    job = api.ended(jobs[-1]["id"], SECONDS)
    until(lambda: api.run(job["id"])["steer"]["state"] in ("answered", "failed"), SECONDS)
    show(api, job["transcript"])
    show(api, chat)
    assert (job["status"], api.run(job["id"])["steer"]["state"]) == ("succeeded", "answered")
