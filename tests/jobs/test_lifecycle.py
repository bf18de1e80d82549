import asyncio
from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from jobs.models import Run
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from jobs.worker.executor import claims
from tests.harness.by_hand import FAILURE, claim, finish, latest, queue, status


def test_a_run_is_claimed_once(user):
    run = queue(user)
    assert claim(run).status == "running"
    assert claim(run) is None


def test_a_claim_whose_answer_was_lost_can_be_asked_for_again(database_thread, user):
    run = queue(user)
    ask = partial(claims.claim, {run.pk: uuid4()}, uuid4(), uuid4())
    assert asyncio.run(ask()) == asyncio.run(ask()) == [run]
    assert [event.data["status"] for event in run.events.order_by("pk")] == ["queued", "running"]


def test_an_ended_run_never_changes(user):
    run = finish(queue(user), result={"text": "first"})
    lifecycle.abort(run, "Too late.")
    with pytest.raises(RuntimeError, match="cannot become"):
        lifecycle.finish(run, error=FAILURE)
    assert (status(run), latest(run).result) == ("succeeded", {"text": "first"})


def test_a_lane_goes_oldest_first_and_is_held_while_waiting(user):
    guard = uuid4()
    first, second, third = (queue(user, guard=guard, lane="lane") for _ in range(3))
    assert claim(second) is None
    lifecycle.park(claim(first), timezone.now() + timedelta(hours=1))
    assert claim(second) is None
    lifecycle.abort(first, "Enough.")
    assert claim(third) is None
    assert claim(second)


def test_aborting_a_run_that_is_behind_lets_nobody_overtake(user):
    guard = uuid4()
    first, second, third = (queue(user, guard=guard, lane="lane") for _ in range(3))
    lifecycle.abort(second, "Not this one.")
    assert claim(third) is None
    finish(first)
    assert claim(third)


def test_the_database_allows_a_lane_one_holder(user):
    guard = uuid4()
    _, second = (queue(user, guard=guard, lane="lane") for _ in range(2))
    with pytest.raises(IntegrityError), transaction.atomic():
        second.update(behind=False)


def test_a_parent_waits_until_its_last_child_has_ended(user):
    parent = claim(queue(user))
    first, second = queue(user, parent=parent), queue(user, parent=parent)
    assert lifecycle.park(parent)
    finish(first)
    assert status(parent) == "waiting"
    finish(second, error=FAILURE)
    assert status(parent) == "queued"


def test_a_parent_does_not_park_for_a_child_that_has_already_ended(user):
    parent = claim(queue(user))
    finish(queue(user, parent=parent))
    assert not lifecycle.park(parent)
    assert status(parent) == "running"


def test_a_childs_end_does_not_cut_short_a_wait_for_a_time(user):
    parent = claim(queue(user))
    child = queue(user, parent=parent)
    lifecycle.park(parent, timezone.now() + timedelta(hours=1))
    finish(child)
    lifecycle.wake_if_due(parent)
    assert status(parent) == "waiting"


@pytest.mark.parametrize("leave_off", [lifecycle.finish, lambda run: lifecycle.park(run, timezone.now())])
def test_a_run_that_was_woken_looks_again_before_it_leaves_off(user, leave_off):
    run = claim(queue(user))
    lifecycle.wake(run)
    assert [leave_off(run), leave_off(run)] == [None, run]


def test_a_key_starts_one_child(user):
    parent = claim(queue(user))
    assert queue(user, parent=parent, key="3.0") == queue(user, parent=parent, key="3.0")


def test_an_abort_ends_queued_runs_and_marks_running_ones(user, unsent, django_capture_on_commit_callbacks):
    parent = claim(queue(user))
    child = claim(queue(user, parent=parent))
    grandchild, effect = queue(user, parent=child), queue(user, cause=parent)
    with django_capture_on_commit_callbacks(execute=True):
        lifecycle.abort(parent, "Stop.")
    assert [status(each) for each in (parent, child, grandchild, effect)] == [
        "running",
        "running",
        "aborted",
        "queued",
    ]
    assert unsent["revoker"] == [parent.celery_id, child.celery_id]
    with pytest.raises(Refused):
        queue(user, parent=child)


@pytest.mark.parametrize(
    "leave_off", [lifecycle.finish, lifecycle.park, lifecycle.release, lifecycle.take_over]
)
def test_a_marked_run_ends_as_aborted_however_it_leaves_off(user, leave_off):
    run = claim(queue(user))
    lifecycle.abort(run, "Stop.")
    lifecycle.abort(run, "Stop again.")
    leave_off(run)
    assert (status(run), latest(run).error) == ("aborted", {"code": "aborted", "message": "Stop."})


def test_a_turns_children_outlive_it_until_it_is_aborted(user):
    turn = claim(queue(user, attended=True))
    child = queue(user, parent=turn)
    finish(turn)
    assert status(child) == "queued"
    lifecycle.abort(turn, "Stop.")
    assert (status(turn), status(child)) == ("succeeded", "aborted")


def test_the_end_of_an_unattended_run_ends_its_descendants(user):
    parent = claim(queue(user))
    middle = claim(queue(user, parent=parent, attended=True))
    leaf = queue(user, parent=middle)
    finish(middle)
    finish(parent, error=FAILURE)
    assert latest(leaf).error["code"] == "parent_ended"


def test_a_takeover_costs_an_attempt_and_a_handover_does_not(user):
    run = queue(user)
    lifecycle.release(claim(run))
    assert latest(run).attempts == 1
    lifecycle.take_over(claim(run))
    assert (status(run), latest(run).attempts) == ("queued", 2)


def test_a_late_takeover_leaves_the_next_attempt_alone(user):
    run = queue(user)
    first = claim(run)
    lifecycle.take_over(first)
    claim(run)
    lifecycle.take_over(first)
    assert (status(run), latest(run).attempts) == ("running", 2)


def test_a_job_that_cannot_resume_is_lost_with_its_worker(user):
    run = queue(user, "one_shot")
    lifecycle.take_over(claim(run))
    assert (status(run), latest(run).error["code"], latest(run).attempts) == ("failed", "lost", 1)


def test_takeovers_wait_longer_and_longer_and_the_fifth_is_the_last(user, monkeypatch):
    monkeypatch.setattr("random.uniform", max)
    run, delays = queue(user), []
    while not run.ended:
        lifecycle.wake(run)
        lifecycle.take_over(claim(run))
        run = latest(run)
        if run.status == "waiting":
            delays.append(run.wake_at - run.events.latest("pk").at)
    assert [round(delay / timedelta(seconds=15)) for delay in delays] == [1, 2, 4, 8]
    assert (run.error["code"], run.attempts) == ("lost", 6)


def test_runs_that_are_near_their_last_attempt_go_one_at_a_time(user):
    first, second = runs = [claim(queue(user)) for _ in range(2)]
    for run in runs:
        run.update(stalls=4)
        lifecycle.take_over(run)
        run.update(wake_at=timezone.now())
        lifecycle.wake_if_due(run)
    assert (status(first), status(second)) == ("queued", "waiting")
    finish(first)
    lifecycle.wake_if_due(second)
    assert status(second) == "queued"


def test_what_postgresql_refuses_in_a_result_is_replaced(user):
    run = finish(queue(user), result={"text": "a\0b \ud83d", "number": float("nan")})
    assert Run.objects.get(pk=run.pk).result == {"text": "a\ufffdb \ufffd", "number": None}


def test_a_command_that_had_not_begun_is_not_lost_with_its_worker(user):
    waiting, begun = (queue(user, "shell", {"command": "true"}) for _ in range(2))
    begun.commands.create(argv=["true"])
    for run in (waiting, begun):
        lifecycle.take_over(claim(run))
    assert (status(waiting), latest(begun).error["code"]) == ("queued", "lost")
