from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations.first_message import open_conversation
from agents.conversations.turns import say
from agents.models import Agent, Conversation
from jobs.accounting.totals import roll_up
from jobs.conf import conf
from jobs.files.logs import append_to_log, log_path
from jobs.files.workspace import Workspace
from jobs.models import DailyRuns, Event, Run, Spending, Task
from jobs.outcomes import Refused
from jobs.starting import run_now, start
from jobs.tasks.ticks import start_ticks
from project.upkeep import maintenance
from tests.harness.by_hand import claim, finish, job_of, queue

pytestmark = pytest.mark.django_db(transaction=True)


def prune(days=91):
    roll_up()
    return maintenance.prune(timezone.now() + timedelta(days=days))


def test_old_runs_go_with_their_events_transcripts_logs_and_files_and_their_totals_stay(user, monkeypatch):
    monkeypatch.setattr(maintenance, "CHUNK", 2)
    runs = [queue(user) for _ in range(5)]
    open_conversation(runs[0], "Work.")
    for run in runs:
        Workspace(run.pk).write("a", b"a")
        append_to_log(log_path(run), "text")
        finish(run)
    assert prune(days=89) == 0
    conf.retention_days = None
    assert prune() == 0
    conf.retention_days = 90
    assert prune() == 5
    assert not any(log_path(run).exists() or Workspace(run.pk).root.exists() for run in runs)
    assert (Event.objects.count(), Conversation.objects.count(), DailyRuns.objects.get().count) == (0, 0, 5)


def test_what_is_live_or_undelivered_is_spared_and_so_are_chats(user):
    chat = Conversation.objects.create(owner=user, agent=Agent.objects.create(owner=user, name="a"))
    chat.files.write("a", b"a")
    old = finish(say(chat, "First.").run)
    reading = claim(say(chat, "Second.").run)
    unread = finish(job_of(chat))
    cause, payer, parent = finish(queue(user)), finish(queue(user)), queue(user, attended=True)
    live = [queue(user, cause=cause), queue(user, budgets=[str(payer.pk)]), queue(user, parent=parent)]
    sibling = finish(queue(user, parent=parent))
    finish(parent)
    assert prune() == 1
    assert set(Run.objects.all()) == {reading, unread, cause, payer, parent, sibling, *live}
    assert not Run.objects.filter(pk=old.pk).exists()
    assert (chat.transcript().first().text, chat.files.read("a")) == ("First.", b"a")


def test_a_full_backlog_refuses_by_name_skips_ticks_and_stops_no_chat(user, root):
    conf.max_queued, task = 2, Task.objects.create(owner=user, name="t", kind="errand")
    for _ in range(2):
        start("errand", {}, principal=user)
    for refused in (lambda: start("errand", {}, principal=user), lambda: run_now(task)):
        with pytest.raises(Refused, match="NIGHTCREW_MAX_QUEUED"):
            refused()
    start_ticks(task, [timezone.now()])
    assert task.runs.get().error["code"] == "backlog"
    chat = Conversation.objects.create(owner=user, agent=Agent.objects.create(owner=user, name="a"))
    assert [say(chat, "Hello.").run.status, start("errand", {}, principal=root).status] == ["queued"] * 2


def test_what_a_monthly_ceiling_counts_is_spared(user):
    conf.retention_days = 7
    finish(run_now(Task.objects.create(owner=user, name="t", kind="errand", monthly_cost_limit=10)))
    assert [prune(days=8), prune(days=33)] == [0, 1]


def test_a_webhooks_thread_goes_with_its_last_run_and_a_tasks_own_conversation_stays(user):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    threads = {}
    for name in ("main", "issue=1", "issue=2"):
        threads[name] = open_conversation(run := run_now(task, thread=name), "Work.")
        threads[name].files.write("a", b"a")
        finish(run)
    waiting = run_now(task, thread="issue=2")
    assert prune() == 2
    assert set(Conversation.objects.all()) == {threads["main"], threads["issue=2"]}
    assert [each.files.root.exists() for each in threads.values()] == [True, False, True]
    finish(waiting)
    assert (prune(), Conversation.objects.get()) == (2, threads["main"])


def test_the_totals_of_ceilings_go_after_the_longest_month_even_if_runs_are_kept(user):
    conf.retention_days = None
    finish(queue(user)).update(cost=1)
    prune(days=31.5)
    assert Spending.objects.count() == 2
    prune(days=33)
    assert not Spending.objects.exists()
