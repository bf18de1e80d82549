"""A large erasure goes a step at a time, and housekeeping finishes it if its process dies."""

import math
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.db.models import Sum
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from agents.conversations import erasure as files
from agents.models import Assignment, Conversation, Memory, Message
from jobs.files.workspace import Workspace
from jobs.models import DailyUsage, Run, Task
from jobs.models.budget import Usage
from jobs.outcomes import Refused
from jobs.tasks.periodic import START_TASK, arguments_for
from project.models import Erasure
from project.upkeep import erasure, maintenance
from tests.harness.by_hand import chat_of, finish, queue

pytestmark = pytest.mark.django_db(transaction=True)

RUNS = 7


class Died(BaseException):
    pass


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(erasure, "CHUNK", 2)
    monkeypatch.setattr(erasure, "give_way", lambda: None)


def with_transcript(run, speaks_in=None):
    own = {"is_chat": False, "guard": run.guard, "workspace": run.pk, "subject": run.subject}
    conversation = speaks_in or Conversation.objects.create(owner=run.principal, **own)
    Assignment.objects.create(run=run, speaks_in=conversation)
    conversation.append(Message(role="user", text="Private.", run=run))
    Workspace(run.pk).root.mkdir(parents=True)
    run.add_usage(Usage(10, cost=Decimal(1)))
    return finish(run)


def a_user(user):
    task = Task.objects.create(owner=user, name="t", kind="errand", cron="* * * * *")
    return [with_transcript(queue(user, task=task)) for _ in range(RUNS)], lambda: erasure.erase_user(user)


def a_map(user):
    root = queue(user)
    children = [with_transcript(queue(user, parent=root)) for _ in range(RUNS - 1)]
    finish(queue(user, "reply", {"text": "Private.", "channel": 1}, cause=children[0]))
    return [*children, with_transcript(root)], lambda: erasure.erase_run(root, user)


def a_chat(user):
    chat = chat_of(user)
    turns = [with_transcript(queue(user, guard=chat.guard), chat) for _ in range(RUNS)]
    return turns, lambda: erasure.erase_conversation(chat, user)


def a_subject(user):
    runs = [with_transcript(queue(user, subject="ann")) for _ in range(RUNS)]
    return runs, lambda: erasure.erase_subject(user, "ann")


@pytest.mark.parametrize("commits", [1, 2, 3])
@pytest.mark.parametrize("make", [a_user, a_map, a_chat, a_subject])
def test_housekeeping_finishes_an_erasure_whose_process_died_before_it_deleted_a_steps_files(
    user, root, make, commits, monkeypatch
):
    bystander, (runs, erase) = with_transcript(queue(root)), make(user)
    left, next_step = iter(range(commits - 1)), erasure._next_step

    def dying(erasure_id):
        if next(left, None) is None:
            raise Died
        return next_step(erasure_id)

    with monkeypatch.context() as patch, pytest.raises(Died):  # noqa: PT012
        patch.setattr(erasure, "_next_step", dying)
        patch.setattr(files, "delete_files", lambda _: None)
        erase()
    erasure.finish_abandoned(math.inf)
    assert Run.objects.count() > 1  # it may still be another process's
    Erasure.objects.update(stepped_at=timezone.now() - timedelta(minutes=5))
    maintenance.housekeep()
    assert list(Run.objects.all()) == [bystander]
    assert [model.objects.count() for model in (Conversation, Message, Task, Memory, Erasure)] == [
        1,
        1,
        0,
        0,
        0,
    ]
    assert [run for run in [*runs, bystander] if Workspace(run.pk).root.exists()] == [bystander]
    assert DailyUsage.objects.aggregate(Sum("cost")) == {"cost__sum": RUNS + 1}


def test_the_console_erases_a_user_outside_its_own_transaction(client, user, root, monkeypatch):
    a_user(user)
    seen = []

    def look():
        task = Task.objects.values_list("enabled", "next_run_at", "owner__is_active").first()
        seen.append((connection.in_atomic_block, task))

    monkeypatch.setattr(erasure, "give_way", look)
    client.force_login(root)
    client.post(f"/admin/auth/user/{user.pk}/delete/", {"post": "yes"})
    assert seen[:4] == [(False, (False, None, False))] * 4
    assert (Run.objects.count(), type(user).objects.get()) == (0, root)


def test_what_would_stop_the_last_step_is_refused_before_the_first(user):
    a_user(user)
    every, task = IntervalSchedule.objects.create(every=1, period="days"), Task.objects.get()
    PeriodicTask.objects.create(name="daily", task=START_TASK, args=arguments_for(task), interval=every)
    with pytest.raises(Refused, match="periodic task daily"):
        erasure.erase_user(user)
    assert (Run.objects.count(), Erasure.objects.count(), Task.objects.get().owner.is_active) == (
        RUNS,
        0,
        True,
    )


def test_live_work_anywhere_below_a_run_refuses_its_erasure_and_a_triggered_run_stays(user):
    child = queue(user, parent=(root := queue(user)))
    finish(child), finish(root)
    delivery = queue(user, "reply", {"text": "Hi", "channel": 1}, cause=child)
    with pytest.raises(Refused, match=f"in use by run {delivery.pk}"):
        erasure.erase_run(root, user)
    finish(delivery)
    task = Task.objects.create(owner=user, name="t", kind="notification")
    triggered = finish(queue(user, "reply", delivery.input, cause=root, task=task))
    erasure.erase_run(root, user)
    assert list(Run.objects.all()) == [triggered]
