"""`attempt.step`, `child` and `signal`, by way of the plugin's `order` job."""

import asyncio
import threading
from datetime import UTC, datetime

import pytest

from agents.conversations.retries import retry
from jobs.models import Run, Task
from jobs.outcomes import ChildFailed, Fenced, Refused
from jobs.registry import JOBS, job
from jobs.runs import lifecycle
from jobs.starting import run_now, start
from jobs.worker.attempt import Attempt
from jobs.worker.memos import send_signal
from tests.harness import plugin
from tests.harness.by_hand import FAILURE, claim, end_wait, finish, latest
from tests.harness.plugin import Done, Errand
from tests.harness.waiting import until


@pytest.fixture
def visits(monkeypatch):
    async def visit(url):
        seen.append(url.partition("?")[2])

    seen = []
    monkeypatch.setattr(plugin, "digest_of", visit)
    return seen


@pytest.fixture
def own_job(monkeypatch, user, work):
    def run(body, resumable=True):
        async def function(attempt: Attempt, input: Errand) -> Done:
            return Done(text=str(await body(attempt)))

        monkeypatch.setitem(JOBS, "own", None)
        del JOBS["own"]
        job("own", resumable=resumable)(function)
        return work(start("own", {}, principal=user))

    return run


@pytest.mark.parametrize("comes_first", [True, False])
def test_a_job_parks_for_a_signal_that_may_come_first(api, site, comes_first):
    gate = threading.Event()
    run = api.start("order", visit=site.page("Hi", gate=gate))
    if not comes_first:
        gate.set()
        until(lambda: api.run(run)["activity"] == "Waiting for the signal approved")
    api.post(f"runs/{run}/signals/approved/", by="post")
    gate.set()
    assert api.ended(run)["result"]["text"].endswith("['done', 'done'] {'by': 'post'}")
    assert api.http.post(f"runs/{run}/signals/approved/", json={"by": "post"}).status_code == 202
    assert api.http.post(f"runs/{run}/signals/approved/", json={"by": "another"}).status_code == 409
    assert api.http.post(f"runs/{run}/signals/other/").status_code == 409
    assert api.http.post(f"runs/{run}/signals/no good/").status_code == 400


@pytest.mark.parametrize("lands", [False, True])
def test_it_survives_a_kill_at_every_commit(user, work_together, visits, monkeypatch, lands):
    transact, left = Attempt._transact, 0

    async def dying(attempt, function):
        nonlocal left
        if attempt.run.kind == "order" and (left := left - 1) == 0:
            if lands:
                await transact(attempt, function)
            attempt.interruption = Fenced()
        return await transact(attempt, function)

    monkeypatch.setattr(Attempt, "_transact", dying)
    for commit in range(1, 100):
        run, left = start("order", {"visit": "x"}, principal=user), commit
        visits.clear()
        while not latest(run).ended:
            if not (queued := Run.objects.claimable().first()):
                send_signal(run, "approved", {}, by="test")
                continue
            try:
                work_together([claimed := claim(queued)])
            except Fenced:
                lifecycle.take_over(claimed)
        (booking,) = run.events.filter(type="booked")
        assert latest(run).result == {"text": f"{booking.pk} ['done', 'done'] {{}}"}
        assert (run.children.count(), list(dict.fromkeys(visits))) == (2, ["quote", "ship"])
        assert len(visits) <= (
            2 if lands else 3
        )  # only a step that was cut off before its commit is repeated
        if left > 0:
            break
    assert 10 < commit < 99


def test_a_signal_that_is_late_stays_missed(user, work, visits):
    run = work(start("order", {"visit": "x", "timeout": 0}, principal=user))
    for child in run.children.all():
        finish(child, result={"text": "done"})
    assert work(latest(run)).result["text"].endswith("None")
    with pytest.raises(Refused, match="came too late"):
        send_signal(run, "approved", {}, by="test")


@pytest.mark.parametrize("by", ["task", "person"])
def test_another_try_repeats_only_what_had_failed(user, work, visits, by):
    task = Task.objects.create(owner=user, name="t", kind="order", input={"visit": "x"}, retries=by == "task")
    run = work(run_now(task))
    finish(run.children.get(key="pack-0#0"), result={"text": "done"})
    finish(run.children.get(key="pack-1#0"), error=FAILURE)
    run = work(latest(run))
    if by == "task":
        end_wait(run)
    else:
        assert run.error == {"code": "children", "message": "pack-1 did not succeed: It failed."}
        run = retry(run, user)
    assert ([each.key[:6] for each in work(latest(run)).children.live()], visits) == (["pack-1"], ["quote"])


def test_a_result_is_the_same_the_first_time_as_later(own_job):
    run = own_job(lambda attempt: attempt.step("a", lambda: (datetime(2030, 1, 2, tzinfo=UTC), {1: 2})))
    assert run.result["text"] == "['2030-01-02T00:00:00Z', {'1': 2}]"


def test_a_job_can_catch_a_childs_failure(own_job, work):
    async def body(attempt):
        try:
            return await attempt.child("a", "errand", {"then": "fail"})
        except ChildFailed as failure:
            return failure.child_error["code"], failure.child_result

    run = own_job(body)
    work(run.children.get())
    assert work(latest(run)).result["text"] == "('scripted', {'text': 'partial'})"


def test_a_key_that_is_used_twice_or_a_job_that_cannot_resume_is_refused(own_job):
    twice = own_job(lambda attempt: asyncio.gather(attempt.step("a", int), attempt.step("a", int)))
    assert "came to the step a twice" in twice.error["message"]
    assert (
        "resumable=True" in own_job(lambda attempt: attempt.step("a", int), resumable=False).error["message"]
    )


def test_another_try_waits_afresh_for_a_signal_that_had_not_come(user, work, monkeypatch):
    monkeypatch.setattr(plugin, "digest_of", lambda url: url.endswith("ship") and 1 / 0)
    input = {"visit": "x", "timeout": 0}
    run = work(run_now(Task.objects.create(owner=user, name="t", kind="order", input=input, retries=1)))
    for child in run.children.all():
        finish(child, result={"text": "done"})
    assert work(latest(run)).retries == 1
    send_signal(run, "approved", {}, by="test")
