"""What becomes of a task's queued runs when it is disabled or paused."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations.retries import retry
from jobs.models import Task
from jobs.starting import run_now, start_or_skip
from jobs.tasks.ticks import start_ticks
from tests.harness.by_hand import FAILURE, claim, finish, latest, queue


@pytest.fixture
def task(user):
    return Task.objects.create(owner=user, name="t", kind="errand", overlap="queue", pause_after=1)


def tick(task, number):
    start_ticks(task, [at := timezone.now() - timedelta(seconds=number)])
    return task.runs.get(scheduled_for=at)


def fate(run):
    run = latest(run)
    return run.error["code"] if run.status == "skipped" else run.status


@pytest.mark.parametrize(
    ("field", "value", "skipped"),
    [("enabled", False, ["disabled"] * 3), ("paused", True, ["paused", "queued", "queued"])],
)
def test_what_it_would_no_longer_queue_is_skipped_and_the_rest_goes_on(task, user, field, value, skipped):
    triggered = {"started_by": "trigger", "cause": finish(queue(user)), "context": {"upstream": {}}}
    earlier = finish(start_or_skip(task, **triggered))
    running = claim(tick(task, 2))
    by_hand = [run_now(task), retry(earlier, user)]
    automatic = [
        tick(task, 1),
        start_or_skip(task, **triggered),
        start_or_skip(task, started_by="webhook", key="delivery"),
    ]
    setattr(task, field, value)
    task.save()
    assert [fate(run) for run in automatic] == skipped
    assert [finish(run).status for run in (running, *by_hand)] == ["succeeded"] * 3


def test_a_task_that_pauses_itself_skips_its_queued_ticks(task):
    first, second, by_hand = tick(task, 2), tick(task, 1), run_now(task)
    finish(first, error=FAILURE)
    assert (fate(second), bool(claim(by_hand))) == ("paused", True)


def test_a_trigger_that_read_the_task_before_it_was_disabled_starts_nothing(task):
    Task.objects.update(enabled=False)
    assert fate(start_or_skip(task)) == "disabled"
