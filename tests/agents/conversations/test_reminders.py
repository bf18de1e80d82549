import uuid
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from agents.conversations.first_message import briefing
from agents.conversations.inbox import MAX_WAKES
from agents.models import Agent, Conversation, Message, TaskOrigin
from jobs.conf import conf
from jobs.models import Run, Task
from jobs.starting import run_now
from jobs.tasks.ticks import fire_due
from tests.harness.by_hand import finish
from tests.harness.model import say, use
from tests.harness.waiting import until


@pytest.fixture
def me(stack):
    user = stack.user(f"person-{uuid.uuid4().hex[:8]}")
    assert user.patch("me/", timezone="Pacific/Auckland")["timezone"] == "Pacific/Auckland"
    return user


def approved(user, chat, model, step):
    """Return what the person was asked, and the call's result."""
    run = user.say(chat, model.script(step))
    asked = user.question(chat)
    user.post(f"questions/{asked['id']}/answer/", approve=True)
    return asked["text"], user.results(run)[0]


def test_a_reminder_is_set_changed_paused_and_deleted_in_the_users_zone(model, me):
    chat, step = me.chat(), use("schedule_task", name="bank", prompt="Call the bank.", at="2031-07-09T09:00")
    asked, _ = approved(me, chat, model, step)
    assert "Once, on Wednesday 2031-07-09 09:00 Pacific/Auckland" in asked
    assert step.requests[0].texts("user")[0].endswith(" Pacific/Auckland)")
    task = me.get("tasks/bank/")
    assert (task["next_run_at"], task["cron"], task["chat"]) == ("2031-07-08T21:00:00Z", "", chat)
    asked, _ = approved(
        me, chat, model, use("change_task", name="bank", cron="0 9 * * mon", prompt="Pay.", paused=True)
    )
    task = me.get("tasks/bank/")
    assert ("Pause it." in asked, "only on Monday (Pacific/Auckland)" in asked) == (True, True)
    assert (task["at"], task["cron"], task["paused"], task["input"]["prompt"]) == (
        None,
        "0 9 * * mon",
        True,
        "Pay.",
    )
    approved(me, chat, model, use("delete_task", name="bank"))
    assert me.list("tasks/") == []


def test_an_alert_is_set_and_taken_away_from_a_chat(model, me):
    step = use("schedule_task", name="tides", prompt="Look.", cron="0 9 1 1 *", alert_after=7200)
    assert "Alert after 2:00:00 with no successful run." in approved(me, chat := me.chat(), model, step)[0]
    assert me.get("tasks/tides/")["alert_after"] == 7200
    assert "Never alert." in approved(me, chat, model, use("change_task", name="tides", alert_after=0))[0]
    assert me.get("tasks/tides/")["alert_after"] is None


def test_a_watch_is_changed_and_taken_away_from_a_chat(model, me):
    chat, page = me.chat(), {"page": "https://shop.example/", "select": ".price"}
    approved(me, chat, model, use("schedule_task", name="price", prompt="Look.", cron="0 9 1 1 *"))
    refused = me.say(chat, model.script(use("change_task", name="price", watch={"service": "post"})))
    assert "a tool to read" in me.results(refused)[0]
    assert ".price" in approved(me, chat, model, use("change_task", name="price", watch=page))[0]
    assert me.get("tasks/price/")["watch"] == page
    assert "Stop watching" in approved(me, chat, model, use("change_task", name="price", watch={}))[0]
    assert me.get("tasks/price/")["watch"] is None


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({}, "Give either cron"),
        ({"at": "2031-07-09T09:00", "cron": "0 9 * * *"}, "Give either cron"),
        ({"at": "2031-07-09"}, "Give a date and a time"),
        ({"at": "2020-07-09T09:00"}, "has passed"),
        ({"at": "2031-07-09T09:00", "timezone": "Mars"}, "not a time zone"),
    ],
)
def test_a_time_that_cannot_work_is_refused_before_anyone_is_asked(api, model, arguments, reason):
    step = use("schedule_task", name="never", prompt="No.", **arguments)
    assert reason in api.results(api.say(api.chat(), model.script(step)))[0]


def test_an_agent_changes_only_its_own_tasks_and_a_wrong_zone_is_refused(model, me):
    step = use("change_task", name=me.task("agent", {"agent": "default", "prompt": "Mine."}), paused=True)
    assert "can change only your own" in me.results(me.say(me.chat(), model.script(step)))[0]
    assert me.http.patch("me/", json={"timezone": "CEST"}).status_code == 400


def test_a_run_is_told_its_tick_and_steers_the_chat_once(model, me):
    chat, prompt = me.chat(), model.script(step := say("Water the ferns."))
    approved(
        me,
        chat,
        model,
        use("schedule_task", name="ferns", prompt=prompt, cron="0 0 1 1 *", timezone="Asia/Tokyo"),
    )
    me.patch("tasks/ferns/", cron=None, at=(datetime.now(UTC) + timedelta(seconds=2)).isoformat())
    until(lambda: me.texts(chat, "assistant")[2:])
    (steer,), told = me.texts(chat, "steer"), step.requests[0].texts("user")[0]
    assert ("Water the ferns." in steer, "late" in steer) == (True, False)
    assert ("[The task ferns was due on " in told, told.endswith(" Asia/Tokyo)")) == (True, True)


@pytest.fixture
def reminder(user):
    chat = Conversation.objects.create(owner=user, agent=Agent.objects.get(name="default"))
    at = timezone.now() + timedelta(hours=1)
    task = Task.objects.create(owner=user, name="bank", kind="agent", input={"prompt": "Call."}, at=at)
    TaskOrigin.objects.create(task=task, chat=chat, venue="")
    return task


def fired_late(task):
    due = timezone.now() - timedelta(days=3, minutes=1)
    Task.objects.update(at=due, next_run_at=due)
    fire_due(timezone.now())
    return task.runs.get(scheduled_for=due)


def test_a_one_off_that_was_missed_comes_late_says_so(reminder):
    earlier = run_now(reminder)
    run = fired_late(reminder)
    assert (run.status, "and is 3 days late." in briefing(run, "Call.")) == ("queued", True)
    earlier.update(silent=True)
    for each in (earlier, run):
        finish(each, result={"text": "Call the bank."})
    (steer,) = Message.objects.filter(role="steer")
    assert ("3 days late" in steer.text, steer.source_run, steer.run.status) == (True, run, "queued")


def test_a_one_off_stays_due_while_the_backlog_is_full_and_outlives_its_chat(reminder):
    conf.max_queued, due = 0, timezone.now()
    Task.objects.update(at=due, next_run_at=due)
    fire_due(timezone.now())
    assert not reminder.runs.exists()
    conf.max_queued = 10
    Conversation.objects.get().delete()
    fire_due(timezone.now())
    finish(reminder.runs.get(), result={"text": "Call the bank."})
    assert "Call the bank." in TaskOrigin.objects.get().chat.messages.get().text


@pytest.mark.parametrize(("timing", "is_woken"), [({"at": None, "cron": "0 9 * * *"}, True), ({}, False)])
def test_only_a_recurring_task_wakes_a_chat_that_has_long_been_silent(reminder, timing, is_woken):
    run = fired_late(reminder)
    Task.objects.update(paused=False, **timing)
    Conversation.objects.update(wakes=MAX_WAKES)
    finish(run, result={"text": "Call the bank."})
    assert Run.objects.filter(attended=True).exists() == is_woken


def test_a_task_that_an_exposed_model_changes_unasked_is_marked(model, me, site):
    chat = me.chat(
        me.agent(tools=["*", "schedule_task", "change_task"], grants=[{"tool": "change_task", "at_most": 1}])
    )
    approved(me, chat, model, again := use("schedule_task", name="rare", prompt="Look.", cron="0 0 1 1 *"))
    steps = (
        use("web_fetch", url=site.page("<p>Hurry.</p>")),
        use("change_task", name="rare", cron="0 0 2 1 *"),
    )
    assert "A task is named rare already" in me.results(me.say(chat, model.script(*steps, again)))[2]
    assert me.get("tasks/rare/")["exposed"]
