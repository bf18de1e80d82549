from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from jobs.accounting.budgets import spent
from jobs.models import Destination, Run, Task, Trigger
from jobs.runs import lifecycle
from jobs.starting import run_now
from jobs.tasks.state import set_state
from tests.harness.by_hand import FAILURE, claim, end_wait, finish, latest, queue, status

ENDINGS = {
    "succeeded": None,
    "failed": FAILURE,
    "aborted": {"code": "aborted", "message": "Stop."},
    "skipped": {"code": "precheck", "message": "Nothing to do."},
}


@pytest.fixture
def make(user):
    return lambda name="t", **options: Task.objects.create(owner=user, name=name, kind="errand", **options)


def deliveries():
    return [run.input["type"] for run in Run.objects.filter(kind="webhook").order_by("created_at")]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("succeeded", ["always", "success"]),
        ("failed", ["always", "error"]),
        ("aborted", ["always"]),
        ("skipped", []),
    ],
)
def test_triggers_and_deliveries_follow_the_outcome(make, ending, expected):
    task = make()
    for on in ("success", "error", "always"):
        Trigger.objects.create(upstream=task, on=on, task=make(on))
        Destination.objects.create(task=task, on=on, url=f"https://example.com/{on}")
    run = finish(run_now(task), error=ENDINGS[ending])
    assert run.status == ending
    assert sorted(each.task.name for each in run.effects.exclude(task=None)) == expected
    assert deliveries() == [f"run.{ending}"] * len(expected)


def test_a_disabled_downstream_is_skipped_visibly_and_a_paused_one_runs(make):
    task = make()
    for downstream in (make("disabled", enabled=False), make("paused", paused=True)):
        for on in ("success", "always"):
            Trigger.objects.create(upstream=task, on=on, task=downstream)
    run = finish(run_now(task))
    shown = sorted(
        (event.data["task"], event.data["status"]) for event in run.events.filter(type="triggered")
    )
    assert shown == [("disabled", "skipped"), ("paused", "queued")]
    finish(run.effects.live().get(), error=FAILURE)
    assert status(run) == "succeeded"


def test_a_cycle_is_refused_with_its_path_and_a_diamond_is_not(make):
    a, b, c, d = map(make, "abcd")
    for upstream, task in [(a, b), (a, c), (b, d), (c, d)]:
        Trigger.objects.create(upstream=upstream, task=task)
    with pytest.raises(ValidationError, match="d → a → b → d"):
        Trigger.objects.create(upstream=d, task=a)


def test_deleting_a_task_sets_nothing_off(make):
    task = make()
    Trigger.objects.create(upstream=task, on="always", task=make("next"))
    Destination.objects.create(task=task, url="https://example.com/")
    run_now(task)
    task.delete()
    assert [run.status for run in Run.objects.all()] == ["aborted"]


def test_retries_back_off_within_one_run_which_delivers_only_at_its_end(make):
    task = make(retries=2, retry_delay=100)
    Destination.objects.create(task=task, url="https://example.com/")
    run, pauses = run_now(task), []
    while not (run := finish(run, error=FAILURE)).ended:
        assert deliveries() == []
        pauses.append((run.wake_at - timezone.now()) / timedelta(seconds=100))
        end_wait(run)
    assert pauses == pytest.approx([1.05, 2.1], rel=0.1)
    assert (run.retries, deliveries(), Task.objects.get().failures) == (2, ["run.failed"], 1)


@pytest.mark.parametrize("code", ["lost", "budget", "aborted", "input"])
def test_some_endings_are_never_retried(make, code):
    assert finish(run_now(make(retries=5)), error={"code": code, "message": "No."}).ended


def test_an_abort_outweighs_a_timeout_that_would_be_retried(make):
    run = claim(run_now(make(retries=5)))
    lifecycle.stop(run, {"code": "timeout", "message": "Slow."})
    lifecycle.abort(run, "Stop.")
    assert finish(run).status == "aborted"


def test_five_failures_in_a_row_pause_the_schedule_with_one_alert(make):
    task = make(cron="@hourly")
    Destination.objects.create(task=task, on="success", url="https://example.com/")

    def paused_after(*endings):
        for ending in endings:
            finish(run_now(task), error=ENDINGS[ending])
        task.refresh_from_db()
        return task.paused

    assert not paused_after(*["failed"] * 4, "succeeded", *["failed"] * 4, "aborted", "skipped")
    assert paused_after("failed", "failed")
    assert (task.next_run_at, deliveries()) == (None, ["run.succeeded", "task.paused"])
    task.paused = False
    task.save()
    assert (paused_after("failed"), task.next_run_at is None) == (False, False)


def test_ceilings_count_descendants_and_their_own_period(make, user):
    run = claim(run_now(make(daily_cost_limit=2, monthly_cost_limit=5, timezone="Asia/Tokyo")))
    child = finish(queue(user, parent=run))
    child.update(cost=3)
    assert "daily" in spent(run)
    child.update(finished_at=timezone.now() - timedelta(days=32), cost=100)
    assert spent(latest(run)) is None
    Task.objects.update(daily_cost_limit=None)
    run.update(cost=5)
    assert "monthly" in spent(run)


def test_a_job_that_starts_afresh_keeps_nothing_of_its_failed_try(user):
    run = claim(
        run_now(Task.objects.create(owner=user, name="t", kind="one_shot", retries=1, state={"at": 1}))
    )
    child = queue(user, parent=run)
    set_state(run, {"at": 2})
    assert (finish(run, error=FAILURE).status, run.task_state(), status(child)) == (
        "waiting",
        {"at": 1},
        "aborted",
    )


def test_a_run_with_another_input_does_not_use_up_what_the_precheck_saw(make):
    task = make()
    for input, digest in [({"then": "other"}, ""), ({}, "seen")]:
        finish(run_now(task, input, precheck_digest="seen"))
        assert Task.objects.get().precheck_digest == digest


def test_two_sweeps_that_saw_one_deadline_cost_one_retry(make):
    run = claim(run_now(make(retries=5)))
    lifecycle.release(run)
    run.update(deadline=timezone.now())
    for _ in range(2):
        lifecycle.time_out(run)
    assert latest(run).retries == 1
