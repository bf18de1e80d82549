"""A budget or a ceiling is passed by one call at most, however many draw on it."""

import uuid
from decimal import Decimal

import pytest

from jobs.accounting import budgets
from jobs.accounting.holds import Hold
from jobs.models import Budget
from jobs.runs import lifecycle
from tests.harness.by_hand import claim, finish, latest, queue
from tests.harness.model import TOKENS_IN, TOKENS_OUT, say, use, use_all

CALL = 0.012  # dollars: 120 tokens at $100 a million


@pytest.fixture
def priced(api, model):
    name = f"priced-{uuid.uuid4().hex[:8]}"
    prices = {"scripted": {"input": 100, "cached": 100, "output": 0}}
    api.post("connections/", name=name, base_url=f"{model.url}/v1", prices=prices)
    yield f"{name}/scripted"
    for task in api.list("tasks/"):
        if name in str(task["input"]):
            api.send("DELETE", f"tasks/{task['name']}/")
    api.send("DELETE", f"connections/{name}/")


def test_runs_side_by_side_spend_a_ceiling_and_pass_it_by_one_call(api, model, priced):
    input = {
        "prompt": model.script(step := say("Done.", delay=0.1)),
        "model": priced,
        "agent": api.agent(tools=[]),
    }
    task = api.task("agent", input, overlap="allow", monthly_cost_limit=3.5 * CALL)
    runs = [api.ended(run) for run in [api.post(f"tasks/{task}/run/")["id"] for _ in range(8)]]
    assert (len(step.requests), sum(run["status"] == "succeeded" for run in runs)) == (4, 4)
    assert {run["error"]["code"] for run in runs if run["error"]} <= {"budget", "ceiling"}


def test_delegates_that_only_wait_for_each_others_holds_all_succeed(api, model):
    work = model.script(step := say("Done.", delay=0.1))
    prompt = model.script(use_all(*[use("delegate", prompt=work)] * 4))
    run = api.ended(api.ask(prompt, limits={"tokens": 20 * (TOKENS_IN + TOKENS_OUT)}))
    assert [job["status"] for job in api.list("runs/", parent=run["id"])] == ["succeeded"] * 4
    assert all(one.ended <= other.began for one, other in zip(step.requests, step.requests[1:], strict=False))


@pytest.fixture
def calling(user):
    """A run in mid-call, whose hold fills its budget."""
    run = claim(queue(user))
    budgets.open_budget(run, tokens=1000, cost=None, seconds=None)
    lost = {"model": "local/scripted", "purpose": "reply", "input_tokens": 400, "cost": 0.04}
    assert budgets.reserve(run, Hold(2000, Decimal("0.2"), 180, lost), "local/scripted") is None
    return run


def test_a_call_that_a_crash_cut_off_is_billed_by_its_estimate(calling):
    lifecycle.take_over(calling)
    run, budget = latest(calling), Budget.objects.get()
    assert (run.input_tokens, run.cost, budget.tokens, budget.held_tokens) == (400, Decimal("0.04"), 400, 0)
    assert run.events.get(type="model_call").data["estimated"]


@pytest.mark.parametrize(
    "leave", [finish, lifecycle.release, lambda run: lifecycle.park(run, run.created_at)]
)
def test_a_hold_ends_however_its_run_leaves_the_worker(calling, leave):
    assert Budget.objects.get().held_tokens == 2000
    leave(calling)
    assert (Budget.objects.get().held_tokens, latest(calling).hold) == (0, None)
