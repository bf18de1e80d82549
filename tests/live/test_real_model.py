"""Checks against the real endpoints that the environment names, on each protocol."""

from itertools import takewhile
from pathlib import Path

import pytest

from project.standalone.environment import read_dotenv
from tests.harness.site import article
from tests.harness.stack import Stack
from tests.harness.waiting import until
from tests.settings import OUTER_ENVIRONMENT

SECONDS = 600
OUTPUT_TOKENS = int(OUTER_ENVIRONMENT.get("LIVE_OUTPUT_TOKENS", 4000))


GIVEN = read_dotenv(Path(".env")) | OUTER_ENVIRONMENT
VARIABLES = [f"{name}_{part}" for name in ("OPENAI", "ANTHROPIC") for part in ("BASE_URL", "API_KEY")]
CONNECTIONS = sorted({name.partition("_")[0].lower() for name in VARIABLES if GIVEN.get(name)})
if not CONNECTIONS:
    pytest.exit(f"Name an endpoint with some of {', '.join(VARIABLES)}.", returncode=1)


PROTOCOLS = {"chat_completions": "openai", "responses": "openai", "anthropic": "anthropic"}


@pytest.fixture(scope="module", params=[each for each, name in PROTOCOLS.items() if name in CONNECTIONS])
def stack(request):
    named, connection = GIVEN.get("NIGHTCREW_MODEL", ""), PROTOCOLS[request.param]
    model = named if named.partition("/")[0] == connection else connection
    endpoints = {name: GIVEN.get(name) for name in VARIABLES}
    with Stack(**endpoints, NIGHTCREW_MODEL=model, NIGHTCREW_PLUGINS="tests.live.confinement") as stack:
        stack.start_dev()
        stack.api.patch(f"connections/{connection}/", protocol=request.param)
        for role in ("research", "summary"):
            stack.api.patch(f"roles/{role}/", max_output_tokens=OUTPUT_TOKENS)
        yield stack


@pytest.fixture(autouse=True)
def leave_nothing_running(api):
    yield
    for run in api.list("runs/"):
        api.post(f"runs/{run['id']}/abort/")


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
    api.post(
        "agents/",
        name="delegator",
        instructions="Answer every question by calling the research tool.",
        tools=["research"],
        limits={"steps": 1},
        max_output_tokens=OUTPUT_TOKENS,
    )
    for _ in range(12):
        chat = api.chat("delegator")
        api.ended(
            api.say(chat, f"Call the research tool with this question: When is high water? Read {url}"),
            SECONDS,
        )
        if jobs := api.list("runs/", conversation=chat, kind="research"):
            break
    assert jobs, "the model never called the tool"
    api.patch("agents/delegator/", tools=[])  # or a small model sends out research for ever
    job = api.ended(jobs[-1]["id"], SECONDS)
    until(lambda: api.run(job["id"])["steer"]["state"] in ("answered", "failed"), SECONDS)
    show(api, job["transcript"])
    show(api, chat)
    assert (job["status"], api.run(job["id"])["steer"]["state"]) == ("succeeded", "answered")


@pytest.fixture
def context():
    """These tests fill it, so give it only for a small one."""
    if not (tokens := int(OUTER_ENVIRONMENT.get("LIVE_CONTEXT_TOKENS", 0))):
        pytest.skip("set LIVE_CONTEXT_TOKENS to the size of the model's context")
    return tokens


def test_what_does_not_fit_the_servers_context_fails_and_is_never_cut(api, context):
    run = api.ended(api.ask("The tide came in as usual. " * context, agent=api.agent(tools=[])), SECONDS)
    assert (run["error"]["code"], f"{context:,} tokens" in run["error"]["message"]) == ("limit", True)


def test_the_default_agents_first_request_leaves_half_of_the_context(api, context):
    run = api.ended(
        api.ask("Say hello.", agent=api.agent(max_output_tokens=20), limits={"steps": 1}), SECONDS
    )
    assert 0 < api.events(run["id"], "model_call")[0]["data"]["input_tokens"] < context / 2


def test_a_real_overflow_is_recovered_from(api, context):
    """The agent claims more room than the model has. Ollama would grant that, so leave this out there."""
    chat = api.chat(api.agent(tools=[], context_tokens=100 * context, max_output_tokens=OUTPUT_TOKENS))
    api.ended(api.say(chat, "Our boat is called Kittiwake. Reply with one word."), SECONDS)
    log = "The harbour was calm and the tide came in as usual. " * (context // 30)
    runs = [api.ended(api.say(chat, f"{log}\nReply with one word."), SECONDS) for _ in range(3)]
    assert [run["error"] for run in runs] == [None] * 3
    calls = [event["data"] for run in runs for event in api.events(run["id"], "model_call")]
    assert "overflow" in [call.get("kind") for call in calls]
    assert log in api.texts(chat, "user")[1]
