"""The daily totals, and the two routes that show them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from jobs.accounting import totals
from jobs.models import DailyRuns, DailyUsage, Run, Task
from jobs.models.budget import Usage
from tests.harness.by_hand import FAILURE, claim, finish, queue
from tests.harness.client import V1


def call(run, model="m", cost="0.1", day=None):
    run.add_usage(Usage(100, 10, 1, cost and Decimal(cost)))
    amounts = {"input_tokens": 100, "output_tokens": 10, "cached_tokens": 1, "cost": cost and float(cost)}
    event = run.record("model_call", model=model, **amounts)
    if day:
        run.events.filter(pk=event.pk).update(at=datetime(2026, 1, day, 23, 59, tzinfo=UTC))
    return run


def usage(client, *columns, **query):
    return [
        tuple(row[each] for each in columns) for row in client.get(V1 + "usage/", query).json()["results"]
    ]


@pytest.fixture
def spent(user, root):
    task = Task.objects.create(owner=user, name="digest", kind="errand")
    finish(call(call(queue(user, charged_to=task), day=1), "n", "0.2", day=2))
    finish(call(queue(user), cost=None, day=2), error=FAILURE)
    finish(call(queue(root), cost="5", day=2))


def test_usage_adds_up_by_day_task_and_model(plain, spent):
    assert usage(plain, "day", "calls", "input_tokens", "cost", "unpriced_calls", "task") == [
        ("2026-01-02", 2, 200, 0.2, 1, None),
        ("2026-01-01", 1, 100, 0.1, 0, None),
    ]
    assert usage(plain, "task", "cost", by="task") == [("", 0), ("digest", 0.3)]
    assert usage(plain, "task", "calls", by="task", task="") == [("", 1)]
    assert usage(plain, "model", "task", by="model,task") == [("m", ""), ("m", "digest"), ("n", "digest")]
    assert usage(plain, "model", by="model", task="digest", since="2026-01-02", until="2026-01-02") == [
        ("n",)
    ]


def test_usage_is_ones_own_unless_one_is_a_superuser(plain, operator, spent):
    assert usage(plain, "cost", principal="root") == []
    assert usage(operator, "principal", "cost", by="principal") == [("plain", 0.3), ("root", 5)]


def test_usage_comes_in_pages_and_refuses_what_it_does_not_know(plain, spent):
    first = plain.get(V1 + "usage/?by=day,model&limit=2").json()
    second = plain.get(first["next"]).json()
    assert (len(first["results"]), second["results"][0]["day"], second["next"]) == (2, "2026-01-01", None)
    for name in ("by", "since", "cursor", "colour"):
        assert list(plain.get(V1 + "usage/", {name: "x"}).json()["errors"]) == [name]


def test_usage_says_when_the_totals_are_behind(plain, user, monkeypatch):
    monkeypatch.setattr(totals, "CHUNK", 1)
    for _ in range(6):
        finish(call(queue(user)))
    pages = [plain.get(V1 + "usage/").json() for _ in range(2)]
    assert [(page["results"][0]["calls"], page["complete"]) for page in pages] == [(5, False), (6, True)]


@pytest.mark.parametrize(
    ("used", "result", "row"),
    [
        (Usage(400, 90, 60, Decimal("0.25")), {"model": "sonnet"}, ("sonnet", 1, 400, 90, 60, 0.25, 0)),
        (Usage(400, 90, 60), {"model": None}, ("agent_cli", 1, 400, 90, 60, 0, 1)),
        (Usage(cost=Decimal(1)), None, ("agent_cli", 1, 0, 0, 0, 1, 0)),
    ],
)
def test_an_agent_cli_counts_although_it_records_no_model_call(plain, user, used, result, row):
    (run := queue(user, "agent_cli")).add_usage(used)
    finish(run).update(result=result)
    assert usage(plain, "model", "calls", *totals.TOKENS, "cost", "unpriced_calls", by="model") == [row]


def test_a_run_with_both_sorts_of_usage_counts_each_once(plain, user):
    (run := call(queue(user))).add_usage(Usage(7, 0, 0, Decimal("0.5")))
    finish(run)
    assert usage(plain, "model", "input_tokens", "cost", by="model") == [("errand", 7, 0.5), ("m", 100, 0.1)]


def test_a_run_counts_once_when_it_has_ended_and_outlasts_its_record(plain, user):
    run = call(queue(user))
    assert usage(plain, "calls") == []
    finish(run)
    assert usage(plain, "calls") == usage(plain, "calls") == [(1,)]
    Run.objects.all().delete()
    finish(call(queue(user)))
    assert usage(plain, "calls", "cost") == [(2, 0.2)]


@pytest.mark.django_db(transaction=True)
def test_those_who_roll_up_together_count_nothing_twice(user, monkeypatch):
    monkeypatch.setattr(totals, "CHUNK", 2)
    for _ in range(12):
        finish(call(queue(user)))
    assert not totals.roll_up(chunks=1)

    def roll_up(_):
        try:
            return totals.roll_up(chunks=10)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(roll_up, range(4)))
    assert (DailyRuns.objects.get().count, DailyUsage.objects.get().calls) == (12, 12)


def metrics(client):
    response = client.get(V1 + "metrics/", headers={"Accept": "application/openmetrics-text"})
    families = text_string_to_metric_families(response.content.decode())
    return {
        " ".join([sample.name.removeprefix("nightcrew_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_need_their_permission(client, plain, user):
    assert [each.get(V1 + "metrics/").status_code for each in (client, plain)] == [401, 403]
    user.user_permissions.add(Permission.objects.get(codename="view_dailyusage"))
    assert set(metrics(plain).values()) == {0}


def test_metrics_show_queues_outcomes_lateness_tokens_and_cost(operator, user, spent):
    hours_ago = [timezone.now() - timedelta(hours=n) for n in range(4)]
    queue(user, created_at=hours_ago[1])
    queue(user)
    claim(queue(user, scheduled_for=hours_ago[2]))
    Task.objects.update(next_run_at=hours_ago[3])
    found = metrics(operator)
    ages = ["queue_age_seconds background", "schedule_lateness_seconds", "schedule_overdue_seconds"]
    assert [found[name] // 3600 for name in ages] == [1, 2, 3]
    expected = {
        "queue_depth background": 2,
        "queue_depth chat": 0,
        "runs_live running": 1,
        "runs_ended_total errand succeeded": 2,
        "runs_ended_total errand failed": 1,
        "input_tokens_total m": 300,
        "cost_dollars_total m": 5.1,
        "unpriced_calls_total m": 1,
    }
    assert {name: found[name] for name in expected} == expected
