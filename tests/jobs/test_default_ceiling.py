"""The ceiling that an installation has until its operator sets or lifts one."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management.sql import emit_post_migrate_signal
from django.utils import timezone

from agents.llm import prices
from agents.llm.selection import Choice, choose_model
from agents.models import Agent, Connection
from jobs.accounting import allowance, budgets, totals
from jobs.accounting.holds import Hold
from jobs.conf import conf
from jobs.models import Run, Task
from jobs.starting import run_now
from project.models import Channel, Pairing
from project.standalone import environment
from tests.harness.by_hand import claim, finish, latest, queue
from tests.harness.model import say

USUAL = {"input": 3, "output": 15}  # the highest cost of a call is then $1.92


@pytest.fixture
def connect(scripted):
    def connect(name, **price):
        prices = {"scripted": price} if price else {}
        Connection.objects.create(
            name=name, base_url=f"{scripted.url}/v1", default_model="scripted", prices=prices
        )

    connect("usual", **USUAL)
    connect("free", input=0, output=0)
    connect("dear", input=10**6, output=10**6)
    return connect


def spend(user, cost, days_ago=0):
    run = finish(queue(user))
    run.update(cost=cost, input_tokens=1, finished_at=timezone.now() - timedelta(days=days_ago))
    allowance._reading = None


def ask(user, model, prompt="Hi."):
    return queue(user, "agent", {"prompt": prompt, "model": model})


def test_at_the_ceiling_only_calls_that_cost_money_are_refused(user, connect, work):
    spend(user, 24.99)
    assert work(ask(user, "usual")).status == "succeeded"
    spend(user, 0.01)
    refused = work(ask(user, "usual")).error
    assert (refused["code"], "$25.00," in refused["message"]) == ("budget", True)
    assert "NIGHTCREW_DAILY_COST" in refused["message"]
    assert [work(ask(user, model)).status for model in ("local", "free")] == ["succeeded"] * 2
    conf.daily_limits = {"cost": None}
    assert work(ask(user, "usual")).status == "succeeded"


def test_at_the_ceiling_a_task_is_skipped_only_if_its_model_costs_money(user, connect, work):
    spend(user, 25)
    inputs = {model: {"prompt": "Hi.", "model": model} for model in ("usual", "local", "free")}
    tasks = [
        Task.objects.create(owner=user, name=name, kind="agent", input=each) for name, each in inputs.items()
    ]
    assert [work(run_now(task)).status for task in tasks] == ["skipped", "succeeded", "succeeded"]
    assert list(Task.objects.exclude(ceiling_reached="").values_list("name", "failures")) == [("usual", 0)]


def test_at_the_ceiling_a_map_is_held_back_only_if_its_model_costs_money(user, connect):
    spend(user, 25)
    inputs = [
        {"kind": "agent", "input": {"model": model}, "inputs": [{"prompt": "Hi."}]}
        for model in ("usual", "free")
    ]
    assert [bool(budgets.spent(queue(user, "map", each))) for each in inputs] == [True, False]


def test_a_model_whose_provider_reports_each_cost_is_stopped_though_it_has_no_price(user, connect, work):
    prices.note_cost(choose_model(Choice("default", "local")), Decimal("0.01"))
    spend(user, 25)
    assert work(ask(user, "local")).error["code"] == "budget"


def test_many_priced_calls_run_at_once(user, scripted, connect, work_together):
    """Their highest costs add up to three times the ceiling."""
    prompt = scripted.script(step := say("Done."))
    runs = [claim(ask(user, "usual", prompt)) for _ in range(40)]
    endpoint = choose_model(Choice("default", "usual"))
    hold = Hold(1, Decimal("1.92"), 1, likely_cost=prices.likely_cost(endpoint, 5_000))
    assert [budgets.reserve(claim(queue(user)), hold, "") for _ in range(40)] == [None] * 40
    work_together(runs)
    assert ({latest(run).status for run in runs}, len(step.requests)) == ({"succeeded"}, 40)


def test_costly_calls_that_start_together_pass_it_by_one_call(user, scripted, connect, work_together):
    prompt = scripted.script(step := say("Done.", delay=0.1))
    runs = [claim(ask(user, "dear", prompt)) for _ in range(4)]
    work_together(runs)
    assert (len(step.requests), [latest(run).status for run in runs].count("succeeded")) == (1, 1)


def test_a_bill_far_above_the_likely_cost_counts_at_once(user, monkeypatch):
    monkeypatch.setattr(allowance, "SHORTEST_LIFETIME", 60)
    hold = Hold(1, Decimal(1), 1, likely_cost=Decimal("0.01"))
    allowance.renew()
    assert (allowance.take(hold), allowance.is_far_below()) == (True, True)
    allowance.note_spent(Decimal(30))
    assert (allowance.take(hold), allowance.is_far_below()) == (False, False)


@pytest.mark.parametrize(("used", "placed"), [(20, 9), (22.45, 7), (22.5, 2), (24, 1)])
def test_in_its_last_tenth_a_call_holds_its_highest_cost(user, used, placed):
    spend(user, used)
    hold = Hold(1, Decimal(2), 1, likely_cost=Decimal("0.01"))
    allowance.renew()
    assert allowance.take(hold) == (used == 20)
    assert [budgets.reserve(claim(queue(user)), hold, "") for _ in range(9)].count(None) == placed


def test_batched_calls_leave_room_for_live_ones(user):
    def is_placed(**how):
        return (
            budgets.reserve(claim(queue(user)), Hold(1, Decimal(9), 1, likely_cost=Decimal(5), **how), "")
            is None
        )

    assert [is_placed(outlasts_waits=True) for _ in range(4)] == [True, True, True, False]
    assert [is_placed() for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize("limits", [{}, {"cost": 30}])
def test_the_superusers_are_told_once_by_the_run_that_reaches_it(user, root, connect, work, limits):
    conf.daily_limits = limits
    channel = Channel.objects.create(name="bot", agent=Agent.objects.get(name="default"), everyone=True)
    for each in (user, root):
        Pairing.objects.create(channel=channel, user=each, account=each.username, address=each.username)
    work(ask(user, "usual"))
    assert not Run.objects.filter(kind="reply")
    for status in ("succeeded", "failed"):
        assert work(ask(user, "dear")).status == status
        told = Run.objects.get(kind="reply").input
        assert (told["address"], "set NIGHTCREW_DAILY_COST" in told["text"]) == ("root", True)


def test_home_says_how_to_raise_it(client, root):
    client.force_login(root)
    assert "has reached" not in client.get("/admin/").text
    spend(root, 25)
    page = client.get("/admin/").text
    assert ("has reached its daily ceiling" in page, "set NIGHTCREW_DAILY_COST" in page) == (True, True)
    conf.stand_alone = False
    assert "daily_limits" in client.get("/admin/").text


def test_migrate_warns_an_installation_that_has_lately_spent_more(user, capsys):
    def warning():
        emit_post_migrate_signal(0, False, "default", apps=apps, plan=[])
        return capsys.readouterr().err

    spend(user, 90, days_ago=40)
    spend(user, 20, days_ago=3)
    spend(user, 20, days_ago=2)
    totals.roll_up()
    assert warning() == ""
    spend(user, 11, days_ago=2)
    assert "spent $31.00" in warning()
    assert "NIGHTCREW_DAILY_COST" in warning()
    conf.daily_limits = {"cost": None}
    assert warning() == ""


@pytest.mark.parametrize(("given", "cost"), [("", "the default"), ("None", None), ("80", 80)])
def test_the_variable_sets_it_or_lifts_it(monkeypatch, given, cost):
    monkeypatch.setenv("NIGHTCREW_DAILY_COST", given)
    monkeypatch.setenv("NIGHTCREW_DAILY_TOKENS", "1000")
    limits = environment.nightcrew_settings()["daily_limits"]
    assert (limits.get("cost", "the default"), limits["tokens"]) == (cost, 1000)


def test_a_ceiling_of_zero_is_refused_with_the_way_to_lift_it(monkeypatch):
    monkeypatch.setenv("NIGHTCREW_DAILY_COST", "0")
    with pytest.raises(ImproperlyConfigured, match="write none"):
        environment.nightcrew_settings()
