"""A ceiling counts each run once, before its roll-up and after it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from jobs.accounting import holds, totals
from jobs.accounting.ceilings import ceilings_of
from jobs.conf import conf
from jobs.models import Run, Spending, Task
from tests.harness.by_hand import claim, finish, queue


def spend(user, cost, at=None, **links):
    run = finish(queue(user, **links))
    run.update(cost=cost, input_tokens=10, output_tokens=1, finished_at=at or timezone.now())
    return run


def used(run):
    return [each.measured().used for each in ceilings_of(run)]


def test_each_ceiling_counts_its_own_runs_whether_live_ended_or_rolled_up(user, root):
    conf.user_daily_limits = conf.daily_limits = {"tokens": 1000, "cost": 100}
    task = Task.objects.create(owner=user, name="t", kind="errand", daily_cost_limit=100)
    spend(user, Decimal("0.1"), charged_to=task)
    spend(user, 2)
    spend(user, None)
    spend(root, 4)
    (live := queue(user, charged_to=task)).update(cost=Decimal("0.2"))
    expected = [Decimal("0.3"), 33, 44, Decimal("2.3"), Decimal("6.3")]
    assert used(live) == expected
    totals.roll_up()
    assert used(live) == expected
    finish(live)
    assert used(live) == expected
    totals.roll_up()
    Run.objects.all().delete()
    assert used(live) == expected


@pytest.mark.parametrize(
    ("zone", "first_of_march"),
    [
        ("UTC", datetime(2030, 3, 1, tzinfo=UTC)),
        ("Asia/Kathmandu", datetime(2030, 2, 28, 18, 15, tzinfo=UTC)),
        ("America/St_Johns", datetime(2030, 3, 1, 3, 30, tzinfo=UTC)),
    ],
)
def test_a_period_begins_at_the_tasks_midnight(user, monkeypatch, zone, first_of_march):
    limits = {"daily_cost_limit": 100, "monthly_cost_limit": 100}
    task = Task.objects.create(owner=user, name="t", kind="errand", timezone=zone, **limits)
    second, instant = first_of_march + timedelta(days=1), timedelta(microseconds=1)
    for cost, end in [(1, first_of_march - instant), (2, first_of_march), (4, second - instant), (8, second)]:
        run = spend(user, cost, end, charged_to=task)
    monkeypatch.setattr(timezone, "now", lambda: second + timedelta(hours=1))
    assert used(run) == [8, 14]
    totals.roll_up()
    assert used(run) == [8, 14]


def test_holds_and_use_are_read_in_one_statement(user, root, django_assert_num_queries):
    conf.user_daily_limits = {"tokens": 1000, "cost": 100}
    for each in (user, user, root):
        holds.place(claim(queue(each)), holds.Hold(7, Decimal("0.000000001"), 1))
    ceilings = list(ceilings_of(spend(user, 1)))
    with django_assert_num_queries(len(ceilings)):
        limits = [each.measured() for each in ceilings]
    assert [(each.used, each.held) for each in limits] == [(11, 14), (1, Decimal("0.000000002"))]


def test_totals_have_a_row_a_quarter_hour_and_none_for_runs_that_used_nothing(user, root):
    finish(queue(root))
    for minute in (0, 14, 15):
        spend(user, 1, datetime(2020, 1, 1, 0, minute, 59, tzinfo=UTC))
        totals.roll_up()
    rows = Spending.objects.order_by("scope", "start").values_list("scope", "start__minute", "cost")
    scopes = ("installation", f"user:{user.pk}")
    assert list(rows) == [(scope, *each) for scope in scopes for each in [(0, 2), (15, 1)]]


@pytest.mark.django_db(transaction=True)
def test_a_roll_up_under_way_never_changes_what_is_counted(user, monkeypatch):
    conf.daily_limits = {"cost": 100}
    monkeypatch.setattr(totals, "CHUNK", 1)
    runs = [spend(user, 1) for _ in range(30)]

    def roll_up():
        try:
            return totals.roll_up(chunks=30)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        rolling, seen = pool.submit(roll_up), set(used(runs[0]))
        while not rolling.done():
            seen.update(used(runs[0]))
    assert (rolling.result(), seen) == (True, {30})
