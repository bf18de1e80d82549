"""Runs are worked on in the test's process, one round at a time, so each state is exact."""

import json
from datetime import time, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.llm.batches import apis
from agents.llm.providers.errors import ProviderError
from agents.models import BatchedCall, Connection
from jobs.models import Budget, Run, Task
from jobs.outcomes import HandOver
from jobs.runs import lifecycle
from jobs.starting import run_now, start
from tests.harness.batches import Batch, BatchingModel
from tests.harness.by_hand import claim, end_wait, latest
from tests.harness.model import TOKENS_IN, TOKENS_OUT, say, use

PRICES = {"scripted": {"input": 1000, "output": 1000}}
LIVE_COST = Decimal(TOKENS_IN + TOKENS_OUT) / 1000
PROTOCOLS = ["chat_completions", "responses", "anthropic"]


@pytest.fixture
def protocol():
    return "chat_completions"


@pytest.fixture
def provider(transactional_db, protocol):
    with BatchingModel() as model:
        address = {"base_url": f"{model.url}/v1", "protocol": protocol}
        Connection.objects.create(name="maker", default_model="scripted", prices=PRICES, **address)
        yield model
        assert model.refusals == []


@pytest.fixture
def advance(work_together):
    """Work on all that is queued, then let each batch's run look once, then work on what that has woken."""

    def drain():
        while queued := list(Run.objects.claimable().order_by("created_at")):
            work_together([claim(run) for run in queued])

    def advance(rounds=1):
        for _ in range(rounds):
            drain()
            for run in Run.objects.filter(kind="batch", status="waiting"):
                end_wait(run)
            drain()

    return advance


def start_map(user, provider, *scripts, **more):
    inputs = [{"prompt": provider.script(*steps)} for steps in scripts]
    due = (timezone.now() + timedelta(hours=10)).isoformat()
    return start("map", {"kind": "agent", "inputs": inputs, "due_by": due, **more}, principal=user)


def pass_hours(run, hours):
    """Move the whole of a map's time back."""
    run, shift = latest(run), timedelta(hours=hours)
    Run.objects.filter(due_by=run.due_by).update(due_by=run.due_by - shift, created_at=run.created_at - shift)


def texts(run):
    return [item.result["text"] for item in run.map.items.order_by("index")]


def spent():
    return sum(run.cost or 0 for run in Run.objects.all())


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_round_of_a_map_is_one_batch_at_half_price(user, provider, advance):
    run = start_map(user, provider, [say("A")], [use("list_files"), say("B")], [say("C")])
    advance(2)
    (first,) = provider.batches
    assert (len(first.bodies), set(Run.objects.values_list("status", flat=True))) == (3, {"waiting"})
    assert Budget.objects.get(run=run).held_tokens > 3 * 8192

    provider.end(first)
    provider.ends_at_once = True
    advance(2)
    assert (latest(run).status, texts(run), provider.requests) == ("succeeded", ["A", "B", "C"], [])
    assert [len(each.bodies) for each in provider.batches] == [3, 1]
    budget = Budget.objects.get(run=run)
    assert (spent(), budget.cost, budget.held_tokens) == (4 * LIVE_COST / 2, 4 * LIVE_COST / 2, 0)
    assert (provider.files, BatchedCall.objects.count(), Run.objects.live().count()) == ({}, 0, 0)


@pytest.mark.parametrize("protocol", ["chat_completions", "anthropic"])
def test_near_the_deadline_what_is_done_is_kept_and_the_rest_is_live(user, provider, advance):
    run, provider.answers_on_cancel = start_map(user, provider, *[[say("A")]] * 3), 1
    advance()
    pass_hours(run, 7.1)
    advance(2)
    assert (latest(run).status, provider.batches[0].is_cancelled) == ("succeeded", True)
    assert (len(provider.batches), len(provider.requests), spent()) == (1, 2, LIVE_COST * Decimal("2.5"))


def test_a_batch_that_will_not_end_holds_nothing_up_and_is_still_paid_for(user, provider, advance):
    run, provider.ignores_cancel = start_map(user, provider, [say("A")]), True
    advance()
    pass_hours(run, 8.1)
    end_wait(run.children.get())
    advance()
    assert (latest(run).status, spent()) == ("succeeded", LIVE_COST)
    provider.end(provider.batches[0])
    advance()
    assert (spent(), Run.objects.live().count()) == (LIVE_COST * Decimal("1.5"), 0)


@pytest.mark.parametrize("protocol", ["responses", "anthropic"])
def test_an_abort_cancels_the_batch_and_pays_for_what_it_had_done(user, provider, advance):
    run, provider.answers_on_cancel = start_map(user, provider, *[[say("A")]] * 3), 1
    advance()
    lifecycle.abort(run, "No.")
    advance(2)
    assert (provider.batches[0].is_cancelled, provider.requests, Run.objects.live().count()) == (True, [], 0)
    assert (spent(), Budget.objects.get(run=run).held_tokens) == (LIVE_COST / 2, 0)


def test_an_abort_before_it_is_sent_sends_nothing(user, provider, advance, work):
    run = work(start_map(user, provider, [say("A")]))
    work(run.children.get())
    lifecycle.abort(run, "No.")
    advance()
    assert (provider.batches, provider.files, Run.objects.live().count()) == ([], {}, 0)


def test_an_answer_that_an_aborted_run_never_read_is_paid_for(user, provider, advance, work):
    run = start_map(user, provider, [say("A")])
    advance()
    provider.end(provider.batches[0])
    end_wait(keeper := Run.objects.get(kind="batch"))
    work(keeper)
    lifecycle.abort(run, "No.")
    assert run.children.get().cost == spent() == LIVE_COST / 2


def test_aborting_the_batchs_own_run_cancels_it_and_makes_the_calls_live(user, provider, advance):
    run = start_map(user, provider, [say("A")])
    advance()
    lifecycle.abort(Run.objects.get(kind="batch"), "I need it now.")
    advance(2)
    assert (texts(run), [each.is_cancelled for each in provider.batches]) == (["A"], [True])
    assert (spent(), Run.objects.live().count()) == (LIVE_COST, 0)


@pytest.mark.parametrize("protocol", ["chat_completions", "anthropic"])
@pytest.mark.parametrize("fault", ["lost answer", "death after", "death before"])
def test_a_batch_is_submitted_once(user, provider, advance, monkeypatch, protocol, fault):
    api = apis.AnthropicApi if protocol == "anthropic" else apis.OpenAiApi
    create = api.create

    async def die(*arguments):
        monkeypatch.setattr(api, "create", create)
        if fault == "death after":
            await create(*arguments)
        raise HandOver

    if fault == "lost answer":
        provider.lost_answers = 1
    else:
        monkeypatch.setattr(api, "create", die)
    run, provider.ends_at_once = start_map(user, provider, [say("A")], [say("B")]), True
    advance(3)
    assert (texts(run), len(provider.batches), provider.requests) == (["A", "B"], 1, [])


@pytest.mark.parametrize("protocol", ["anthropic"])
def test_another_programs_batch_of_the_same_size_is_neither_cancelled_nor_believed(user, provider, advance):
    provider.batches.append(foreign := Batch("messages", {"theirs": {}}))
    run, provider.lost_answers = start_map(user, provider, [say("A")]), 1
    advance(2)
    pass_hours(run, 7.1)
    foreign.has_ended = True
    advance()
    assert (latest(run).status, [each.is_cancelled for each in provider.batches]) == ("waiting", [False] * 2)
    provider.end(provider.batches[1])
    advance()
    assert (texts(run), provider.requests) == (["A"], [])


def test_a_request_that_the_batch_refuses_or_cuts_short_is_made_live(user, provider, advance):
    refused, long = say("A", faults=[None]), say("B", finish="length")
    run, provider.ends_at_once = start_map(user, provider, [refused], [long], [say("C")]), True
    advance(2)
    assert (texts(run), len(provider.batches), len(provider.requests)) == (["A", "B", "C"], 1, 2)
    assert ("max_tokens" in long.requests[0].body, spent()) == (False, 3 * LIVE_COST)


def test_a_server_with_no_batches_is_asked_once_and_then_called_live(user, scripted, advance):
    run = start_map(user, scripted, [use("list_files"), say("A")])
    advance(2)
    keeper = Run.objects.get(kind="batch")
    assert (texts(run), keeper.status, "made live" in keeper.error["message"]) == (["A"], "failed", True)


def test_calls_that_are_out_count_against_a_tasks_ceiling(user, provider, advance):
    inputs = [{"prompt": provider.script(say("A"))} for _ in range(2)]
    due = (timezone.now() + timedelta(hours=10)).time()
    task = Task.objects.create(
        owner=user,
        name="t",
        kind="map",
        input={"kind": "agent", "inputs": inputs},
        due_by=due,
        daily_cost_limit=1,
    )
    run = run_now(task)
    advance()
    assert [len(each.bodies) for each in provider.batches] == [1]
    assert "ceiling" in "".join(run.children.values_list("activity", flat=True))


def test_a_tasks_run_is_due_at_the_next_such_time_in_its_zone_and_a_dry_one_is_not(user):
    task = Task.objects.create(
        owner=user,
        name="t",
        kind="agent",
        input={"prompt": "Hi"},
        due_by=time(7, 30),
        timezone="Asia/Kolkata",
    )
    due = run_now(task).due_by
    assert (due.time(), timedelta() < due - timezone.now() <= timedelta(days=1)) == (time(2), True)
    assert run_now(task, dry_run=True).due_by is None


def test_a_bad_answer_to_one_look_does_not_abandon_a_batch_that_is_out(user, provider, advance, monkeypatch):
    async def refuse(*_):
        raise ProviderError("HTTP 404", "refused")

    run = start_map(user, provider, [say("A")])
    advance()
    with monkeypatch.context() as patch:
        patch.setattr(apis.OpenAiApi, "look", refuse)
        advance()
    provider.end(provider.batches[0])
    advance()
    assert (texts(run), provider.requests) == (["A"], [])


def test_a_batch_that_is_too_large_for_the_queue_goes_in_parts_at_half_price(user, provider, advance):
    run = start_map(user, provider, *[[say(letter)] for letter in "ABCD"])
    provider.queue_limit = 0
    advance()
    provider.queue_limit = len(json.dumps(provider.batches[0].bodies)) // 4 * 6 // 10
    advance(3)
    (out,) = [each for each in provider.batches if not each.has_ended]
    provider.end(out)
    provider.ends_at_once = True
    advance(6)
    assert (texts(run), provider.requests, spent()) == (list("ABCD"), [], 4 * LIVE_COST / 2)
    assert (provider.files, Run.objects.live().count()) == ({}, 0)


def fill_the_queue(provider):
    provider.queue_limit = 1_000_000
    provider.batches.append(others := Batch("completions", {"other": "x" * 4_000_000}))
    return others


def test_a_batch_waits_whole_for_room_in_the_queue(user, provider, advance):
    run, others = start_map(user, provider, [say("A")], [say("B")]), fill_the_queue(provider)
    advance()
    keeper = Run.objects.get(kind="batch")
    assert (provider.files, keeper.wake_at - timezone.now() > timedelta(seconds=30)) == ({}, True)
    others.has_ended = provider.ends_at_once = True
    advance()
    assert (texts(run), len(provider.batches[-1].bodies), spent()) == (["A", "B"], 2, LIVE_COST)


def test_a_queue_that_stays_full_sends_the_calls_live_near_the_deadline(user, provider, advance):
    run, _ = start_map(user, provider, [say("A")], [say("B")]), fill_the_queue(provider)
    advance(3)
    assert provider.requests == []
    pass_hours(run, 7.1)
    advance(2)
    assert (texts(run), provider.files, Run.objects.live().count()) == (["A", "B"], {}, 0)


def test_a_batch_that_fails_leaves_no_prompts_at_the_provider(user, provider, advance):
    provider.error = {"code": "model_not_found", "message": "The Batch API does not have this model."}
    run = start_map(user, provider, [say("A")])
    advance(2)
    assert (texts(run), len(provider.batches), provider.files) == (["A"], 1, {})
