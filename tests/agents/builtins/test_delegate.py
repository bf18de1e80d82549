import re
import uuid

from agents.builtins.jobs import MAX_AT_ONCE, MAX_DEPTH
from agents.conversations.first_message import open_conversation
from agents.conversations.turns import follow_up
from jobs.starting import start
from tests.harness.model import say, stall, use, use_all
from tests.harness.waiting import until


def delegate(model, *steps):
    return use("delegate", prompt=model.script(*steps))


def test_those_of_one_reply_wake_the_parent_once_with_a_record_of_their_calls(api, model):
    chat, slow, merge = api.chat(), stall("SLOW"), say("Merged.")
    quick = delegate(model, use("write_file", path="made", content="A" * 500), say("QUICK"))
    turn = api.say(
        chat,
        model.script(
            use_all(quick, delegate(model, slow), delegate(model, say("", faults=[400]))), say("Sent."), merge
        ),
    )
    until(lambda: sum(bool(each["finished_at"]) for each in api.list("runs/", parent=turn)) == 2)
    api.ended(turn)
    assert api.messages(chat, "steer") == []
    slow.gate.set()
    steers = until(lambda: merge.requests)[0].texts("user")[1:]
    assert [word in steer for word, steer in zip(["QUICK", "SLOW", "has failed"], steers, strict=True)] == [
        True
    ] * 3
    assert ("[data]" in steers[0], "Wrote 500" in steers[0], api.download(chat, "made")[:1]) == (
        True,
        True,
        b"A",
    )


def test_delegates_that_end_while_their_parent_waits_for_a_person_are_heard_afterwards(api, model):
    chat, after = api.chat(), say("Done.")
    turn = api.say(
        chat, model.script(use_all(delegate(model, say("EARLY")), use("ask_user", question="So?")), after)
    )
    question = api.question(chat)
    api.ended(api.list("runs/", parent=turn)[0]["id"])
    api.post(f"questions/{question['id']}/answer/", text="Yes.")
    assert "EARLY" in until(lambda: after.requests)[0].texts("user")[-1]


def test_an_abort_leaves_every_steer_and_wakes_nobody(api, model):
    chat = api.chat()
    turn = api.ended(
        api.say(chat, model.script(use_all(delegate(model, say("Done.")), delegate(model, stall()))))
    )["id"]
    until(lambda: any(each["finished_at"] for each in api.list("runs/", parent=turn)))
    api.post(f"runs/{turn}/abort/")
    assert [each["run"] for each in until(lambda: api.messages(chat, "steer"))] == [None, None]


def test_depth_and_fan_out_are_capped(api, model):
    last = say("At the bottom.")
    step = delegate(model)
    prompt = model.script(step, last)
    for _ in range(MAX_DEPTH):
        prompt = model.script(use("delegate", prompt=prompt))
    api.ended(api.ask(prompt))
    assert "handed down only" in last.requests[0].texts("tool")[0]
    turn = api.say(api.chat(), model.script(use_all(*[delegate(model, stall())] * (MAX_AT_ONCE + 1))))
    assert [text[:5] for text in api.results(turn)] == ["Start"] * MAX_AT_ONCE + ["Error"]
    api.post(f"runs/{turn}/abort/")


def test_a_parent_and_a_person_can_send_a_follow_up(api, model):
    chat, working, second = api.chat(), stall("First draft."), say("Second draft.")
    turn = api.ended(api.say(chat, model.script(delegate(model, working, second))))["id"]
    job = api.list("runs/", parent=turn)[0]["id"]
    until(lambda: working.requests)
    api.ended(api.say(chat, model.script(use("message_job", id=job, text="FROM-THE-PARENT"))))
    api.post(f"runs/{job}/messages/", text="FROM-A-PERSON")
    working.gate.set()
    assert api.ended(job)["result"]["text"] == "Second draft."
    assert [text.split()[0] for text in second.requests[0].texts("user")[1:]] == [
        "FROM-THE-PARENT",
        "FROM-A-PERSON",
    ]
    assert api.http.post(f"runs/{job}/messages/", json={"text": "Late."}).status_code == 409


def test_a_follow_up_for_a_run_that_has_not_begun_comes_after_its_prompt(user):
    run = start("agent", {"prompt": "First."}, principal=user)
    follow_up(run, "Second.")
    assert [each.text for each in open_conversation(run, "First.").inbox()] == ["First.", "Second."]


def test_a_long_answer_is_left_whole_in_the_workspace(api, model):
    chat = api.chat()
    api.say(chat, model.script(delegate(model, say(f"{'a' * 8000}MIDDLE{'z' * 8000}"))))
    (steer,) = until(lambda: api.texts(chat, "steer"))
    assert ("MIDDLE" in steer, b"MIDDLE" in api.download(chat, re.search(r"results/\w+\.txt", steer)[0])) == (
        False,
        True,
    )


def test_a_copy_and_a_scheduled_task_keep_the_model_and_instructions_of_the_run(api, model):
    agent, name = (
        api.agent(tools=["delegate", "schedule_task"], auto_approve=["schedule_task"]),
        uuid.uuid4().hex,
    )
    pinned = {"model": "openai/local", "instructions": "Be brief."}
    step = use_all(
        delegate(model, say("Done.")), use("schedule_task", name=name, prompt="Go.", cron="0 7 1 1 *")
    )
    run = api.ended(api.start("agent", agent=agent, prompt=model.script(step), **pinned))
    (child,) = api.list("runs/", parent=run["id"])
    for path in (f"runs/{child['id']}/", f"tasks/{name}/"):
        assert pinned.items() <= api.http.get(path).json()["input"].items()
