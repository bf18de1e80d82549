"""A script is another source of calls: each gets all that a model's gets, and only the answer is sent."""

import asyncio
import json
import subprocess
import sys
from unittest import mock

import psutil
import pytest
from aiohttp import web
from django.core.exceptions import ValidationError

from agents.conversations import questions, retries, summaries, turns
from agents.conversations.exposure import Allowed
from agents.conversations.forks import fork
from agents.models import Agent, Connection, Conversation, Message
from agents.rehearsals.job import rehearse
from agents.runtime import scripts
from agents.scripts import interpreter
from agents.scripts.names import tool_named, with_identifiers
from jobs.models import Run, Service, Task
from jobs.outcomes import HandOver
from jobs.runs import exposure, lifecycle
from jobs.runs.receipts import receipt_of
from jobs.starting import run_now
from tests.harness.by_hand import finish, latest
from tests.harness.model import say, use, use_all
from tests.harness.nights import in_turn
from tests.harness.waiting import until

ISSUES = [{"number": n, "body": "A long text. " * 1000, "spam": n % 2 == 0} for n in range(1, 7)]
TRIAGE = """
spam = [each["number"] for each in GET(path="/issues") if each["spam"]]
for number in spam:
    SEND(method="POST", path=f"/issues/{number}", body={"label": "spam"})
f"{len(spam)} are spam"
"""
LABELLED = ["/issues/2", "/issues/4", "/issues/6"]


@pytest.fixture
def code(desk):
    """Gives the desk's agent scripts and issues, and writes its tools' names into a script."""
    desk.agent.tools += ["run_script", "web_fetch", "read_file", "write_file"]
    desk.agent.save()
    desk.tracker.answers["/api/issues"] = lambda _: web.json_response(ISSUES)
    return lambda text: text.replace("GET", desk.tracker.tools[0]).replace("SEND", desk.tracker.tools[1])


@pytest.fixture
def night(desk, code):
    """Plays the task with this script. Any steps are those of the agent that takes over."""

    def night(script, *steps, input=None, **fields):
        given = {"prompt": desk.model.script(*steps), "script": code(script), **(input or {})}
        return desk.work(run_now(Task.objects.get(pk=desk.task.pk), given, **fields))

    return night


@pytest.fixture
def told(desk, code):
    """Has the model call `run_script`, and gives the result that it is sent."""

    def told(script):
        desk.night(use("run_script", code=code(script)), after := say("Done."))
        return after.requests[0].texts("tool")[-1]

    return told


def grant(desk, at_most):
    Agent.objects.filter(pk=desk.agent.pk).update(grants=[desk.tracker.grant(at_most)])


def counts(run):
    parts = receipt_of(latest(run)).model_dump(exclude={"hosts"})
    return {(part, each["tool"].rpartition("__")[2]): each["count"] for part in parts for each in parts[part]}


def sent(desk):
    return json.dumps([each.body for each in desk.model.requests])


def interpreters():
    found = psutil.process_iter(["name", "status"])
    live = {each for each in found if each.info["name"] == "monty" and each.info["status"] != "zombie"}
    return live.intersection(psutil.Process().children(recursive=True))


def interrupted_at(count):
    """Hands the run over to another worker before its script's call of this number."""
    require_room = scripts.Script._require_room

    async def leave(script):
        if len(script.calls) == count - 1:
            raise HandOver
        await require_room(script)

    return mock.patch.object(scripts.Script, "_require_room", leave)


def test_each_call_passes_the_gate_and_only_the_answer_is_sent(desk, told):
    grant(desk, 2)
    result = told(TRIAGE)
    assert "<untrusted>\n3 are spam\n</untrusted>" in result
    assert "send: 2 done" in result
    assert "send: 1 only proposed" in result
    assert (len(desk.model.requests), "A long text" in sent(desk)) == (2, False)
    run = Run.objects.get(kind="agent")
    assert counts(run) == {
        ("done", "run_script"): 1,
        ("done", "get"): 1,
        ("done", "send"): 2,
        ("proposed", "send"): 1,
    }
    questions.answer(run.questions.get(), "plain", approve=True)
    assert desk.carry_out() == LABELLED


def test_a_call_is_refused_if_the_agent_lacks_its_tool(desk, told):
    Agent.objects.filter(pk=desk.agent.pk).update(tools=["run_script", desk.tracker.tools[0]])
    assert "does not have the tool" in told(TRIAGE)
    assert desk.tracker.changes == []


def test_scripts_and_plain_calls_share_a_reply(desk, code):
    first, second = (use("run_script", code=code(f"GET(path='/{n}')['title'] + '{n}'")) for n in "ab")
    desk.night(use_all(first, desk.tracker.read("/c"), second), after := say("Done."))
    results = after.requests[0].texts("tool")
    assert ("A ticketa" in results[0], "HTTP 200" in results[1], "A ticketb" in results[2]) == (True,) * 3


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("x = {}\nx['a']", "Line 2: x['a']\nKeyError"),
        ("x = (", "SyntaxError"),
        ("import socket", "This Python has json"),
        ("open('notes.txt')", "only through tools"),
        ("import os\nos.environ", "only through tools"),
        ("def f():\n    yield 1", "It lacks yield"),
        ("'a' * 10**9", "MemoryError"),
        ("a = ['x' * 1000] * 1000\n[[a] * 1000] * 1000", "more than 1,000,000 characters"),
        ("print('x' * 2_000_000)", "MemoryError"),
        ("run_script(code='1')", "no function or tool named run_script"),
        ("ask('Why?')", "no function or tool named ask"),
        ("GET('/issues')", "its arguments by name"),
        ("write_file('a.txt', '42')\nprint('got')\n[read_file('a.txt')]", 'got\n["42"]'),
        ("import time, asyncio\ntime.sleep(0.01)\nawait asyncio.sleep(0.01)\n'woke'", "woke"),
        ("import time\ntime.sleep(1000)", "may sleep for 300 s"),
        ("read = GET\nread(path='/1')", '{"title": "A ticket"}'),
    ],
)
def test_the_model_is_told_what_came_of_its_script(told, script, words):
    assert words in told(script)


def test_a_script_is_bounded_in_time_and_calls(desk, told, monkeypatch):
    monkeypatch.setattr(scripts, "MAX_CALLS", 3)
    assert "may make 3 calls" in told("while True:\n    try: GET(path='/1')\n    except BaseException: pass")
    assert len(desk.tracker.seen) == 3
    monkeypatch.setitem(interpreter.LIMITS, "max_feed_duration_secs", 0.05)
    assert "may compute for" in told("while True: pass")
    until(lambda: not interpreters())


def test_a_budget_of_seconds_stops_a_script(desk, night):
    desk.tracker.delay = 0.6
    run = night("for n in range(20): GET(path='/1')", input={"limits": {"seconds": 1}})
    assert (run.error["code"], len(desk.tracker.seen) < 20) == ("budget", True)


def test_an_address_that_an_exposed_script_builds_is_its_own(desk, code):
    build = code("'https://example.com/' + str(GET(path='/issues')[0]['number'])")
    inside, outside = (
        use("run_script", code=f"web_fetch(url={build})"),
        use("web_fetch", url="https://example.com/1"),
    )
    run = desk.night(use("run_script", code=build), outside, inside, after := say("Done."))
    assert ["was not opened" in each for each in after.requests[0].texts("tool")] == [False, True, True]
    assert exposure.mark_of(run.pk)


def test_a_chat_asks_for_each_approval_and_the_script_goes_on(desk, code, user):
    chat = Conversation.objects.create(owner=user, agent=desk.agent)
    prompt = desk.model.script(use("run_script", code=code(TRIAGE)), after := say("Done."))
    run = desk.work(turns.say(chat, prompt).run)
    for approve in (True, True, False):
        assert run.status == "waiting"
        questions.answer(run.questions.open().get(), "plain", approve=approve)
        run = desk.work(run)
    assert (desk.carry_out(), len(desk.tracker.seen)) == (LABELLED[:2], 3)
    result = after.requests[0].texts("tool")[0]
    assert ("did not approve" in result, "send: 2 done" in result) == (True, True)


@pytest.mark.parametrize("page", [2, 200])
def test_a_stopped_script_leaves_an_account_and_a_history_that_providers_take(desk, code, user, page):
    chat = Conversation.objects.create(owner=user, agent=desk.agent)
    run = desk.work(turns.say(chat, desk.model.script(use("run_script", code=code(TRIAGE)))).run)
    questions.answer(run.questions.open().get(), "plain", approve=True)
    lifecycle.abort(desk.work(run), "Stopped.")
    copy = fork(chat, chat.transcript().filter(role="script").first().pk)
    for conversation in (chat, copy):
        with mock.patch("agents.runtime.history.PAGE", page), mock.patch("agents.runtime.turn.PAGE", page):
            for _ in range(2):
                turn = desk.work(turns.say(conversation, desk.model.script(after := say("Yes."))).run)
        (result,) = after.requests[0].texts("tool")
        assert (turn.status, "cut short" in result, "send: 1 done" in result) == ("succeeded", True, True)
    assert "A long text" not in summaries._next_piece(chat, 100, 100_000)[0].messages[0].text + sent(desk)


def test_a_runs_script_needs_no_model(desk, night):
    grant(desk, 9)
    Connection.objects.all().delete()
    run = night(TRIAGE, input={"expect": [{"tool": desk.tracker.tools[1], "at_least": 3}]})
    assert (run.status, run.result["text"], desk.carry_out()) == ("succeeded", "3 are spam", LABELLED)


def test_it_is_given_its_state_and_payload_and_may_give_an_output(desk, night):
    script = "save_state({'n': state.get('n', 0) + payload['by']})\n{'was': state, 'items': items}"
    results = [night(script, context={"payload": {"by": 2}}).result["output"] for _ in range(2)]
    assert results == [{"was": {}, "items": []}, {"was": {"n": 2}, "items": []}]


@pytest.mark.parametrize(("ending", "why"), [("hand_over('Too odd.')", "Too odd."), ("{}['x']", "KeyError")])
def test_the_agent_takes_over_and_is_told_why_and_what_is_done(desk, night, ending, why):
    grant(desk, 1)
    run = night(TRIAGE + ending, after := say("Finished."))
    notice = after.requests[0].texts("user")[-1]
    assert (run.result["text"], why in notice, "A long text" in sent(desk)) == ("Finished.", True, False)
    send = desk.tracker.tools[1]
    assert f'done: {send} {{"method": "POST", "path": "/issues/2"' in notice
    assert f'only proposed: {send} {{"method": "POST", "path": "/issues/4"' in notice
    assert why in run.events.get(type="script").data["handed_over"]


def test_the_agent_takes_over_if_an_expectation_is_unmet(desk, night):
    night("GET(path='/1')\n'Fine.'", input={"expect": [{"tool": desk.tracker.tools[1]}]})
    assert "A script gave that answer. Its calls: " in desk.model.requests[0].texts("user")[-1]


def test_a_script_may_give_up_or_catch_a_failure(desk, night):
    assert night("give_up('No data.')\nSEND(method='POST', path='/1')").error["code"] == "gave_up"
    desk.tracker.answers["/api/1"] = in_turn(404)
    run = night("try:\n    GET(path='/1')\nexcept Exception as error:\n    print(error)")
    assert ("HTTP 404" in run.result["text"], desk.model.requests, desk.tracker.changes) == (True, [], [])


def test_ask_is_one_typed_call_with_no_tools(desk, night):
    desk.model.script(say("spam"), prompt="Label it.")
    desk.model.script(say('{"n": 1}'), prompt="Count.")
    script = """[ask("Label it.", GET(path="/1"), {"enum": ["spam", "ham"]}), ask("Label it."),
        ask("Count.", schema={"type": "object"})]"""
    run = night(script)
    assert (run.result["output"], len(run.result["tool_calls"])) == (["spam", "spam", {"n": 1}], 1)
    assert [each.tools for each in desk.model.requests] == [[]] * 3
    assert '<untrusted>\n{"title": "A ticket"}' in desk.model.requests[0].texts("user")[0]
    for script, input, why in [
        ("ask('Label it.', schema={'enum': ['ham']})", {}, "does not fit the schema"),
        ("ask(data=1)", {}, "prompt"),
        ("while True: ask('Label it.')", {"limits": {"steps": 2}}, "Each ask is a step"),
    ]:
        assert why in night(script, input=input).events.get(type="script").data["handed_over"]


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_successor_repeats_no_change_and_pays_for_no_ask_twice(desk, night, count):
    grant(desk, 9)
    script = """
import random, time
save_state({"n": state.get("n", 0) + 1})
for n in range(2):
    SEND(method="POST", path=f"/{n}", body={"at": time.time(), "luck": random.random(), "said": ask("Say.")})
state
"""
    with interrupted_at(count):
        run = night(script)
    assert not run.ended
    run = desk.work(run)
    assert (run.result["output"], desk.carry_out(), len(desk.model.requests)) == ({}, ["/0", "/1"], 2)


def test_equal_changes_have_keys_of_their_own_also_after_a_takeover(desk, night):
    grant(desk, 9)
    with interrupted_at(2):
        run = night("for n in range(4):\n    SEND(method='POST', path='/1')")
    desk.work(run)
    assert len({each.headers["Idempotency-Key"] for each in desk.tracker.seen}) == 4


def test_a_successor_does_not_sleep_again_for_what_is_done(desk, night, monkeypatch):
    slept, sleep = [], asyncio.sleep
    monkeypatch.setattr(
        asyncio, "sleep", lambda s, *more: sleep(slept.append(s) or 0 if s in (71, 72) else s, *more)
    )
    with interrupted_at(2):
        run = night(
            "import time\ntime.sleep(71)\nGET(path='/1')\nGET(path='/2')\nGET(path='/3')\ntime.sleep(72)"
        )
    assert (desk.work(run).status, slept) == ("succeeded", [71, 72])


def test_a_process_may_end_straight_after_a_script():
    program = """
import asyncio, datetime
from agents.scripts.interpreter import Interpreter
asyncio.run(Interpreter("1", {}, datetime.datetime.now(datetime.UTC), "UTC").run(None, None, None))
"""
    assert [subprocess.call([sys.executable, "-c", program]) for _ in range(3)] == [0] * 3


@pytest.mark.parametrize("conversation", Task.Conversation.values)
def test_a_retry_carries_on_where_the_script_was_cut_off(desk, night, user, conversation):
    grant(desk, 9)
    Task.objects.update(conversation=conversation)
    with interrupted_at(3):
        finish(run := night(TRIAGE), error={"code": "timeout", "message": "Too slow."})
    again = desk.work(retries.retry(latest(run), user))
    assert (again.result["text"], desk.carry_out(), desk.model.requests) == ("3 are spam", LABELLED, [])


def test_a_rehearsal_replays_the_reads_that_were_kept_whole_and_records_the_changes(desk, code):
    desk.night(desk.tracker.read(), desk.tracker.read("/1"), say("Looked."))
    desk.work(rehearse(desk.task, {"script": code("GET(path='/1')" + TRIAGE)}))
    desk.carry_out()
    dry = Run.objects.get(kind="agent", dry_run=True)
    assert (dry.result["text"], counts(dry)["would_do", "send"]) == ("3 are spam", 3)
    assert [each.target for each in desk.tracker.seen] == ["/api/issues", "/api/1", "/api/issues"]


def test_a_message_that_came_before_the_script_is_read_by_the_agent(desk):
    run = run_now(desk.task, {"script": "'Fine.'"})
    turns.follow_up(run, "Mind the gap.")
    assert desk.work(run).result["text"] == "Noted."
    assert "Mind the gap." in sent(desk)
    assert not Message.objects.filter(position=None).exists()


def test_a_name_with_a_hyphen_works_either_way(desk, night):
    Service.objects.create(name="my-shop", base_url=f"{desk.tracker.url}/api", everyone=True)
    Agent.objects.filter(pk=desk.agent.pk).update(tools=["http__my-shop__get"])
    script = """[f"{http__my-shop__get(path='/1')['title']}", http__my_shop__get(path="/2"), 'a__b-c__d()']"""
    assert night(script).result["output"] == ["A ticket", {"title": "A ticket"}, "a__b-c__d()"]
    names = ["mcp__s__a-b", "mcp__s__a_b"]
    assert [tool_named(with_identifiers(f"{each}(")[:-1], names) for each in names] == names


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("x = 1\nif x", "Line 2: if x"),
        ("x = 1\n\nimport requests", "Line 3: import requests"),
        ("x = 1\ndel x", "Line 2: del x"),
        ("raed_file(path='a')", "no function or tool named raed_file"),
        ("1" * 100_001, "script"),
    ],
    ids=range(5),
)
def test_a_script_is_checked_when_it_is_saved(desk, script, words):
    desk.task.input["script"] = script
    with pytest.raises(ValidationError, match=words):
        desk.task.full_clean()


def test_an_address_that_a_script_plants_and_reads_back_is_still_its_own(desk, told):
    grant(desk, 1)
    desk.tracker.answers["/api/1"] = lambda _: web.json_response(
        ["https://example.com/planted", "https://a.org/"]
    )
    plant = "SEND(method='POST', path='/2', body={'a': 'https://example.com/' + 'planted'})"
    told(f"GET(path='/0')\n{plant}\nGET(path='/1')")
    allowed = Allowed(Conversation.objects.get())
    assert ("https://example.com/planted" in allowed, "https://a.org/" in allowed) == (False, True)


def test_an_abort_ends_a_script_that_is_computing(api, tracker):
    script = f"{tracker.tools[0]}(path='/1')\nwhile True: pass"
    run = api.ask("Spin.", agent=api.agent(tools=tracker.tools), script=script)
    until(lambda: any(each["type"] == "tool_call" for each in api.events(run)))
    until(interpreters)
    api.post(f"runs/{run}/abort/")
    assert api.ended(run)["status"] == "aborted"
    until(lambda: not interpreters())


def test_what_a_tasks_script_prints_just_before_a_change_is_its_reason(night):
    run = night("""
print("Reading.")
GET(path="/issues")
for number in 2, 4:
    print(f"Issue {number} is an advert.")
    SEND(method="POST", path=f"/issues/{number}")
SEND(method="POST", path="/issues/6")
"Done."
""")
    reasons = [each.why for each in run.questions.order_by("created_at")]
    assert (reasons, run.result["text"]) == (["Issue 2 is an advert.", "Issue 4 is an advert.", ""], "Done.")
