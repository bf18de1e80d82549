"""A request that was stopped is not carried out, and Retry repeats only the turn that it names."""

import json

import pytest

from tests.harness.model import Step, say, stall, use
from tests.harness.waiting import until

WRITE = [("write_file", {"path": "notes.txt", "content": "Overwritten."})]


@pytest.fixture
def chat(api):
    chat = api.chat()
    api.upload(chat, "notes.txt", b"Mine.")
    return chat


@pytest.fixture
def stop_request(api, model, chat):
    """Asks for the file to be overwritten, and stops that turn in its first call."""

    def stop_request():
        step = stall(calls=WRITE)
        turn = api.say(chat, prompt := model.script(step, say("Written.")))
        until(lambda: step.requests)
        api.post(f"runs/{turn}/abort/")
        api.ended(turn)
        step.gate.set()
        return turn, prompt

    return stop_request


def test_the_turn_that_a_steer_wakes_is_not_given_the_stopped_request(api, model, chat, stop_request):
    _, prompt = stop_request()
    api.steer_reaches(api.start("errand", chat), "answered")
    assert api.download(chat, "notes.txt") == b"Mine."
    assert prompt not in json.dumps(model.requests[-1].messages)
    assert [(each["text"], each["stopped"]) for each in api.messages(chat, "user")] == [(prompt, True)]


def test_once_the_person_speaks_again_the_stopped_request_is_shown_as_stopped(api, model, chat, stop_request):
    _, prompt = stop_request()
    api.ended(api.say(chat, model.script(step := say("You asked me to overwrite it."))))
    shown = step.requests[0].texts("user")[0]
    assert shown.startswith("[From the system: the person stopped this request.")
    assert prompt in shown


def test_retry_of_the_stopped_turn_asks_again(api, chat, stop_request):
    turn, _ = stop_request()
    assert api.ended(api.post(f"runs/{turn}/retry/")["id"])["result"]["text"] == "Written."
    assert api.download(chat, "notes.txt") == b"Overwritten."
    assert [each["stopped"] for each in api.messages(chat, "user")] == [False]


def test_retry_of_an_earlier_turn_repeats_it_whole_and_leaves_the_stopped_one(api, model, chat, stop_request):
    prompt = model.script(say("Read."))
    first = api.ended(api.say(chat, prompt, attachments=["notes.txt"], speaker="the night desk"))
    stop_request()
    again = api.ended(api.post(f"runs/{first['id']}/retry/")["id"])
    asked, stopped, repeated = api.messages(chat, "user")
    assert (again["result"]["text"], api.download(chat, "notes.txt"), stopped["stopped"]) == (
        "Read.",
        b"Mine.",
        True,
    )
    assert all(asked[name] == repeated[name] for name in ("text", "files", "speaker"))


def test_retry_of_a_steers_turn_is_refused_once_the_conversation_has_gone_on(api, model, chat):
    api.steer_reaches(api.start("errand", chat), "answered")
    turn = api.messages(chat, "assistant")[0]["run"]
    api.ended(api.say(chat, "Thanks."))
    refusal = api.http.post(f"runs/{turn}/retry/")
    assert (refusal.status_code, "has gone on since" in refusal.text) == (409, True)


def test_retry_of_a_run_that_spent_its_budget_carries_on_from_its_last_step(api, model, site):
    button, agent = site.page(), api.agent(tools=["press_button"])
    prompt = model.script(use("press_button", url=button), Step("Pressed it."))
    run = api.ended(api.ask(prompt, agent=agent, limits={"tokens": 100}))
    again = api.ended(api.post(f"runs/{run['id']}/retry/")["id"])
    assert (run["error"]["code"], again["result"]["text"], site.visits_to(button)) == (
        "budget",
        "Pressed it.",
        1,
    )
