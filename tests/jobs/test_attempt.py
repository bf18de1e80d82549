import asyncio
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from agents.catalog import TOOLS
from agents.runtime.tool_calls import invoke
from agents.tools.registry import Call
from jobs.outcomes import Fenced
from jobs.runs import lifecycle
from jobs.worker.attempt import Attempt
from jobs.worker.executor.execution import execute
from jobs.worker.lease import Lease
from tests.harness.by_hand import claim, latest, queue

pytestmark = pytest.mark.usefixtures("database_thread")


def attempt_at(run):
    claimed = claim(run)
    return Attempt(claimed, claimed.fence, Lease())


def test_an_attempt_that_was_taken_over_cannot_write_although_nobody_has_told_it(user):
    run = queue(user)
    old = attempt_at(run)
    lifecycle.take_over(old.run)
    new = attempt_at(run)
    for _ in range(2):
        with pytest.raises(Fenced):
            asyncio.run(old.write(run.record, "old"))
        asyncio.run(new.write(run.record, "new"))
    assert [event.type for event in run.events.filter(type__in=["old", "new"])] == ["new", "new"]


def test_only_a_checkpoint_counts_as_progress(user):
    run = queue(user)
    lifecycle.take_over(claim(run))
    attempt = attempt_at(run)
    asyncio.run(attempt.write(run.record, "began"))
    assert latest(run).stalls == 1
    asyncio.run(attempt.checkpoint(run.record, "finished"))
    assert latest(run).stalls == 0


def test_a_write_is_stored_although_the_run_is_stopping_and_brings_word_of_that(user):
    attempt = attempt_at(queue(user))
    lifecycle.abort(attempt.run, "Stop.")
    asyncio.run(attempt.write(attempt.run.record, "usage"))
    assert (attempt.run.events.latest("pk").type, str(attempt.interruption)) == ("usage", "Stop.")


def test_a_tool_whose_write_outlasts_its_time_limit_reports_what_really_happened(user):
    attempt, writes = attempt_at(queue(user)), []

    def slow_the_first_time():
        time.sleep(0 if writes else 1)
        writes.append("written")

    async def send(call):
        await call.attempt.write(slow_the_first_time)
        return "Sent."

    tool = replace(TOOLS["research"], function=send, timeout=0.5)
    assert asyncio.run(invoke(tool, Call(attempt, None, "key", None, 0), {})) == "Sent."


def test_an_outcome_that_cannot_be_stored_fails_the_run_with_the_reason(user, monkeypatch):
    finish = lifecycle.finish
    monkeypatch.setattr(
        lifecycle, "finish", lambda run, result, *error: 1 / 0 if result else finish(run, None, *error)
    )
    monkeypatch.setattr(lifecycle.Success, "of", lambda *_: None)
    attempt = attempt_at(queue(user))
    asyncio.run(execute(attempt))
    assert "could not be stored: ZeroDivisionError" in latest(attempt.run).error["message"]


def test_a_worker_reaps_after_unbroken_contact_even_if_slow_and_not_after_a_gap(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("jobs.worker.lease.time", clock)
    lease, verdicts = Lease(), []
    for clock.now in (3, 8, 13, 18, 40, 45, 50):
        lease.confirm(clock.now - 3)
        verdicts.append(lease.may_reap)
    assert verdicts == [False, False, True, True, False, False, True]
