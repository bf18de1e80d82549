"""Costs follow a task, and a task at a ceiling says so."""

from datetime import timedelta
from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from jobs.conf import conf
from jobs.models import Destination, Run, Task
from jobs.models.budget import Usage
from jobs.starting import run_now
from tests.harness.by_hand import claim, finish, queue
from tests.harness.client import V1


@pytest.fixture
def make(user):
    return lambda name="t", kind="errand", **more: Task.objects.create(
        owner=user, name=name, kind=kind, **more
    )


def spend(run, dollars):
    run.add_usage(Usage(1, 1, 0, Decimal(dollars)))
    return run


def costs(client, **query):
    rows = client.get(V1 + "usage/", {"by": "task", **query}).json()["results"]
    return {row["task"]: row["cost"] for row in rows}


def test_costs_follow_a_renamed_task_and_a_new_one_of_its_old_name_inherits_none(make, plain):
    finish(spend(run_now(make("old")), 1))
    assert costs(plain) == {"old": 1}
    plain.patch(V1 + "tasks/old/", {"name": "new"})
    finish(spend(run_now(make("old")), 2))
    assert (costs(plain), costs(plain, task="new")) == ({"new": 1, "old": 2}, {"new": 1})
    plain.delete(V1 + "tasks/new/")
    assert costs(plain) == {"new (deleted)": 1, "old": 2}


def test_a_deleted_task_keeps_its_costs_whether_counted_uncounted_or_still_running(make, plain, client, root):
    finish(spend(run_now(task := make()), 1))
    assert costs(plain) == {"t": 1}
    finish(spend(run_now(task), 2))
    running = claim(spend(run_now(task), 4))
    plain.delete(V1 + "tasks/t/")
    finish(running)
    finish(spend(run_now(make()), 8))
    assert costs(plain) == {"t (deleted)": 7, "t": 8}
    client.force_login(root)
    assert "t (deleted)" in client.get("/admin/").text


@pytest.fixture
def task(transactional_db, make, user):
    """An agent's, which has spent $1 today."""
    task = make(kind="agent", input={"prompt": "Go."})
    Destination.objects.create(task=task, url="https://example.com/", on="success")
    finish(spend(queue(user, charged_to=task), 1))
    return task


def alerts():
    return Run.objects.filter(input__type="task.at_ceiling").count()


def shown(client):
    return client.get(V1 + "tasks/t/").json()["at_ceiling"]


@pytest.mark.parametrize("whose", ["The task's", "Each user's", "The installation's"])
def test_a_ceiling_is_told_once_and_shown_until_it_is_raised(task, work, plain, whose):
    def limit(dollars):
        if whose == "The task's":
            Task.objects.update(daily_cost_limit=dollars)
        else:
            setattr(conf, "user_daily_limits" if "user" in whose else "daily_limits", {"cost": dollars})

    limit(1)
    assert [work(run_now(task)).status for _ in range(2)] == ["skipped"] * 2
    assert (alerts(), shown(plain).startswith(whose)) == (1, True)
    limit(2)
    assert shown(plain) is None
    finish(spend(queue(task.owner, charged_to=task), 1))
    work(run_now(task))
    assert alerts() == 2


def test_a_new_period_lifts_the_ceiling_and_is_told_afresh(task, work, plain, monkeypatch):
    Task.objects.update(daily_cost_limit=1)
    work(run_now(task))
    tomorrow = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    assert shown(plain) is None
    finish(spend(queue(task.owner, charged_to=task), 1))
    work(run_now(task))
    assert alerts() == 2


def test_a_run_that_fails_on_its_own_budget_is_no_ceiling(task, plain):
    finish(run_now(task), error={"code": "budget", "message": "Spent."})
    assert (alerts(), shown(plain)) == (0, None)
    Task.objects.update(daily_cost_limit=1)
    finish(run_now(task), error={"code": "budget", "message": "Spent."})
    assert alerts() == 1


def test_the_console_and_the_terminal_show_a_task_at_its_ceiling(task, work, client, root):
    Task.objects.update(daily_cost_limit=1)
    work(run_now(task))
    client.force_login(root)
    assert ">at ceiling<" in client.get("/admin/jobs/task/").text
    assert "daily ceiling is $1.00," in client.get(f"/admin/jobs/task/{task.pk}/change/").text
    call_command("tasks", "--user", "plain", stdout=(printed := StringIO()))
    assert "at ceiling" in printed.getvalue()
