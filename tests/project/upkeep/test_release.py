"""What a restored database holds, and its release."""

import io
import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from django_celery_beat.models import ClockedSchedule, PeriodicTask

from agents.conversations import questions
from agents.models import Agent, Question
from jobs.broker import dispatch
from jobs.models import Destination, Restore, Run, Task
from jobs.models.run import RESTORED
from jobs.runs import lifecycle
from jobs.starting import run_now
from jobs.tasks import periodic
from jobs.tasks.ticks import fire_due
from project.channels.listener import _take_channels
from project.cli.terminal import checks
from project.models import Channel, Token
from project.upkeep.release import hold, release
from tests.harness.by_hand import chat_of, claim, finish, latest, queue, status

HOUR = timedelta(hours=1)


def due_task(user, name="nightly", **fields):
    task = Task.objects.create(owner=user, name=name, kind="errand", **fields or {"cron": "* * * * *"})
    Task.objects.filter(pk=task.pk).update(next_run_at=timezone.now().replace(second=0, microsecond=0))
    return task


def proposal_of(user):
    run, expiry = finish(queue(user)), timezone.now() + HOUR
    made = {"kind": "proposal", "tool": "t", "text": "Pay <b>Ann</b>", "expires_at": expiry}
    return Question.objects.create(run=run, conversation=chat_of(user), **made)


def api_of(user):
    return Client(headers={"Authorization": f"Bearer {Token(user=user).issue()}"})


def test_a_held_run_is_neither_published_nor_claimed_and_holds_up_no_new_one(user, monkeypatch):
    old = [queue(user) for _ in range(dispatch.WINDOW + 1)]
    hold()
    new, sent = queue(user), []
    monkeypatch.setattr(dispatch, "send_messages", sent.extend)
    dispatch._fill_window(dispatch.Owner(user.pk, False), dispatch.Places())
    assert [runs for runs, *_ in sent] == [[new.pk]]
    assert (claim(old[0]), latest(old[0]).activity) == (None, RESTORED)
    release()
    assert (claim(old[0]).status, latest(old[0]).activity) == ("running", "")


def test_the_time_since_the_backup_does_not_count_against_a_runs_limit(user):
    claim(run := queue(user)).update(deadline=timezone.now() - HOUR)
    hold()
    lifecycle.time_out(run)
    assert latest(run).stop is None


def test_what_a_held_run_causes_is_held_too(user):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    Destination.objects.create(task=task, url="https://example.com/hook", on="always")
    run, proposal = run_now(task), proposal_of(user)
    hold()
    lifecycle.abort(run, "Done already.")
    questions.answer(Question.objects.get(pk=proposal.pk), "someone", approve=True)
    effects = Run.objects.live().order_by("kind")
    assert [(each.kind, claim(each)) for each in effects] == [("action", None), ("webhook", None)]
    release()
    assert all(map(claim, effects))


def test_only_the_tasks_that_came_with_the_backup_wait(user):
    old, reminder = due_task(user), due_task(user, "reminder", at=timezone.now() - HOUR)
    hold()
    new = due_task(user, "new")
    fire_due(timezone.now())
    assert [run.task for run in Run.objects.all()] == [new]
    release()
    fire_due(timezone.now())
    assert [task.runs.filter(status="queued").count() for task in (old, reminder)] == [1, 1]


@pytest.mark.parametrize(("discard", "runs"), [(False, 1), (True, 0)])
def test_a_periodic_row_and_a_channel_wait(user, discard, runs):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    clocked = ClockedSchedule.objects.create(clocked_time=timezone.now() - HOUR)
    starts = {"task": periodic.START_TASK, "args": periodic.arguments_for(task)}
    PeriodicTask.objects.create(name="once", clocked=clocked, one_off=True, **starts)
    Channel.objects.create(name="bot", kind="telegram", agent=Agent.objects.get(name="default"))
    known = periodic.starting_rows()
    hold()
    periodic.fire_rows(known)
    assert (task.runs.count(), _take_channels(uuid4())) == (0, set())
    release(discard)
    periodic.fire_rows(known)
    assert (task.runs.count(), len(_take_channels(uuid4()))) == (runs, 1)


def test_discarding_drops_what_may_have_been_done_and_keeps_what_was_still_to_come(user):
    now = timezone.now()
    task, past, future = due_task(user), due_task(user, "past", at=now - HOUR), {"at": now + HOUR}
    future = Task.objects.create(owner=user, name="future", kind="errand", **future)
    Destination.objects.create(task=task, url="https://example.com/hook", on="always")
    running, queued, proposal = claim(run_now(task)), queue(user), proposal_of(user)
    hold()
    new = queue(user)
    release(discard=True)
    assert [status(each) for each in (running, queued)] == ["aborted", "aborted"]
    assert (list(Run.objects.live()), Question.objects.open().filter(pk=proposal.pk).count()) == ([new], 0)
    due = dict(Task.objects.values_list("name", "next_run_at"))
    assert (due[task.name] > now, due["past"], due["future"]) == (True, None, future.at)
    assert past.runs.get().error["code"] == "missed"


def test_only_a_superuser_sees_and_releases_it_by_rest(user, root):
    run, proposal, task = queue(user), proposal_of(user), due_task(user)
    hold()
    plain, superuser = api_of(user), api_of(root)
    assert [
        plain.get("/api/v1/restore/").status_code,
        plain.post("/api/v1/restore/release/").status_code,
    ] == [403] * 2
    held = superuser.get("/api/v1/restore/").json()
    assert held["counts"] == {"runs": 1, "proposals": 1, "tasks": 1, "channels": 0}
    assert [held[name][0]["id"] for name in ("runs", "proposals", "tasks")] == [
        str(each.pk) for each in (run, proposal, task)
    ]
    assert superuser.post("/api/v1/restore/release/", {"discard": "?"}, "application/json").status_code == 400
    assert superuser.post("/api/v1/restore/release/", {}, "application/json").status_code == 204
    assert (superuser.get("/api/v1/restore/").json()["held"], bool(claim(run))) == (False, True)


def test_home_says_so_and_leads_a_superuser_to_the_release(client, user, root):
    page, (run, _, _) = "/admin/jobs/restore/", (queue(user), proposal_of(user), due_task(user))
    hold()
    user.is_staff = True
    user.save()
    client.force_login(user)
    home = client.get("/admin/").text
    assert "A superuser can release them" in home
    assert "may have been carried out since" in home
    assert [client.get(page).status_code, client.post(f"{page}release/").status_code] == [403, 403]
    client.force_login(root)
    assert page in client.get("/admin/").text
    assert all(each in client.get(page).text for each in (str(run.pk), "Pay &lt;b&gt;Ann", "nightly"))
    client.post(f"{page}release/", {"discard": "yes"})
    assert (status(run), "A backup was restored" in client.get("/admin/").text) == ("aborted", False)


def test_doctor_fails_until_the_command_has_released_it(user):
    run = queue(user)
    hold()
    ((state, text),) = checks.restore()
    assert (state, "1 run, 0 proposals" in text) == ("failed", True)
    call_command("release", "--list", "--json", stdout=(output := io.StringIO()))
    assert (json.loads(output.getvalue())["runs"][0]["id"], Restore.objects.count()) == (str(run.pk), 1)
    call_command("release", stdout=io.StringIO(), stderr=io.StringIO())
    assert (list(checks.restore()), bool(claim(run))) == ([], True)
