import asyncio
import re
import uuid

import pytest

from agents.runtime import output
from agents.runtime.output import InvalidOutput
from jobs.outcomes import Failed
from tests.harness.model import say, stall, use
from tests.harness.waiting import until

SCHEMA = {"type": "object", "properties": {"metres": {"type": "number"}}, "required": ["metres"]}


def read(text, schema):
    return asyncio.run(output.read(text, schema))


@pytest.mark.parametrize(
    "text", ['{"metres": 6}', 'Here:\n```json\n{"metres": 6}\n```', 'It is {"metres": 6}, I think.']
)
def test_json_is_found_in_a_reply(text):
    assert read(text, SCHEMA) == {"metres": 6}


def test_nan_is_not_json_and_a_reference_fetches_nothing(site):
    with pytest.raises(InvalidOutput):
        read('{"metres": NaN}', SCHEMA)
    url = site.page("{}")
    with pytest.raises(Failed, match="cannot be followed"):
        read("{}", {"$ref": url})
    assert site.visits_to(url) == 0


def test_a_pattern_that_never_ends_is_stopped_outside_the_worker(monkeypatch):
    monkeypatch.setattr("agents.isolation.readers.SCHEMA_SECONDS", 1)
    with pytest.raises(Failed, match=r"output_schema: It .*takes more than (1 s of CPU|4 s)"):
        read(f'"{"a" * 60}!"', {"pattern": "^(a+)+$"})


def test_output_is_validated_and_repaired(api, model):
    wrong, right = say('{"metres": "six"}'), say('{"metres": 6}')
    run = api.ended(api.ask(model.script(wrong, right), output_schema=SCHEMA))
    assert run["result"]["output"] == {"metres": 6}
    assert '"required": ["metres"]' in wrong.requests[0].texts("system")[0]
    assert "$.metres: 'six' is not of type 'number'" in right.requests[0].texts("user")[-1]


def test_the_model_is_shown_the_fields_in_the_order_of_required(api, model):
    inner = {"properties": {"no": {}, "quote": {}}, "required": ["quote", "no"]}
    fields = {"ok": {}, "z": {}, "basis": {}, "reasoning": inner}
    schema = {"type": "object", "properties": fields, "required": ["reasoning", "ok"]}
    reply = say('{"reasoning": {"quote": "", "no": 1}, "ok": true}')
    api.ended(api.ask(model.script(reply), output_schema=schema))
    shown = re.findall(r'"(\w+)": {', reply.requests[0].texts("system")[0])
    assert [name for name in shown if name != "properties"] == [
        "reasoning",
        "quote",
        "no",
        "ok",
        "basis",
        "z",
    ]


def test_repairs_have_an_end(api, model):
    steps = [say(f"No {n}.") for n in range(5)]
    run = api.ended(api.ask(model.script(*steps), output_schema=SCHEMA))
    assert (run["error"]["code"], run["result"]["text"]) == ("output", "No 2.")


@pytest.mark.parametrize(("rounds", "code"), [(3, None), (2, "goal")])
def test_a_goal_keeps_a_run_going_until_its_check_passes_or_its_rounds_are_up(api, model, rounds, code):
    steps = [say(f"Try {n}.") for n in range(5)]
    goal = {
        "text": "Three tries.",
        "check": 'echo x >> tries; wc -l < tries; [ "$(wc -l < tries)" -ge 3 ]',
        "rounds": rounds,
    }
    run = api.ended(api.ask(model.script(*steps), goal=goal))
    assert ((run["error"] or {}).get("code"), run["result"]["text"]) == (code, f"Try {rounds - 1}.")
    assert "The check exited with 1.\n1" in steps[1].requests[0].texts("user")[-1]


def test_a_check_runs_in_the_sandbox(stack):
    goal = {"text": "g", "check": f"test $PWD = /workspace && test ! -e {stack.folder}", "rounds": 1}
    assert stack.plain.ended(stack.plain.ask("Hello.", goal=goal))["status"] == "succeeded"


@pytest.mark.parametrize("set_by", ["the agent", "the message"])
def test_a_goal_with_no_check_is_reviewed_by_a_model(api, model, set_by):
    verdict, second = say('{"met": false, "missing": "No source."}'), stall("With a source.")
    goal, chat = model.script(verdict), api.chat()
    if set_by == "the agent":
        run = api.say(chat, model.script(use("set_goal", text=goal), say("Done."), second))
    else:
        run = api.say(chat, model.script(say("Done."), second), goal={"text": goal})
    assert "No source." in until(lambda: second.requests)[0].texts("user")[-1]
    verdict.text = '{"met": true}'
    second.gate.set()
    assert api.ended(run)["result"]["text"] == "With a source."
    assert [event["data"]["met"] for event in api.events(run, "goal_check")] == [False, True]


def test_every_event_names_the_one_that_caused_it(api, model):
    chat, brief = api.chat(), stall("Brief.")
    turn = api.ended(
        api.say(chat, model.script(use("research", question=model.script(brief)), say("On it.")))
    )
    brief.gate.set()
    api.steer_reaches(api.list("runs/", parent=turn["id"])[0]["id"], "answered")
    events = {event["id"]: event for event in api.list(f"conversations/{chat}/events/")}
    chain = [events[max(events)]]
    while chain[-1]["cause"]:
        chain.append(events[chain[-1]["cause"]])
    assert [event["id"] for event in events.values() if not event["cause"]] == [min(events)]
    assert len({event["run"] for event in chain}) == 3
    assert [event["type"] for event in chain if event["run"] == turn["id"]][:2] == ["tool_call", "model_call"]


def test_a_goal_is_shown_waits_for_the_turns_jobs_and_outlives_a_retry(api, model):
    chat, brief, final = api.chat(), stall("Brief."), say("Final.", faults=[400])
    prompt = model.script(first := use("research", question=model.script(brief)), say("Started."), final)
    run = api.say(chat, prompt, goal={"text": "THE-GOAL", "check": "true", "rounds": 1})
    api.reaches(run, "waiting")
    brief.gate.set()
    assert (api.ended(run)["error"]["code"], api.events(run, "goal_check")) == ("provider", [])
    again = api.ended(api.post(f"runs/{run}/retry/")["id"])
    assert (again["result"]["text"], len(api.events(again["id"], "goal_check"))) == ("Final.", 1)
    assert "THE-GOAL" in first.requests[0].texts("user")[-1]


def test_an_agent_can_give_its_goal_a_check_only_if_it_can_run_commands(api, model):
    def play(**input):
        steps = use("set_goal", text="g", check="test -e done", rounds=1), say("Done.")
        return api.ended(api.ask(model.script(*steps), **input))

    assert "The check exited with 1" in play()["error"]["message"]
    name = api.post("agents/", name=uuid.uuid4().hex, tools=["set_goal"])["name"]
    assert "needs the tool run_command" in api.results(play(agent=name)["id"])[0]


def test_only_the_check_in_a_tasks_input_is_given_its_secrets(api, model):
    secret = api.post("secrets/", name=f"KEY_{uuid.uuid4().hex}", value="hidden")["name"]
    goal = {"text": "g", "check": f'test -n "${secret}"', "rounds": 1}
    inputs = [
        {"prompt": "Work.", "goal": goal},
        {"prompt": model.script(use("set_goal", **goal), say("Done."))},
    ]
    runs = [api.run_now(api.task("agent", input, secrets=[secret])) for input in inputs]
    assert [(run["error"] or {}).get("code") for run in runs] == [None, "goal"]


def test_a_goals_check_cannot_be_swapped_for_another(api, model):
    steps = [use("set_goal", text="g", check=check) for check in ("true", ":")]
    assert "already has a goal" in api.results(api.ask(model.script(*steps, say("Done."))))[1]


def test_a_reply_that_cannot_be_checked_is_kept(api, model):
    run = api.ended(api.ask(model.script(say("{}")), output_schema={"$ref": "#/nowhere"}))
    assert (run["error"]["code"], run["result"]["text"]) == ("input", "{}")
