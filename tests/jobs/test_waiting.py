from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations import turns
from jobs.outcomes import Wait
from jobs.registry import JOBS, job
from jobs.runs import lifecycle
from jobs.worker.database import query
from tests.harness.by_hand import FAILURE, chat_of, claim, end_wait, finish, queue, status
from tests.harness.model import Refusal, say
from tests.harness.plugin import Done, Errand

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def passes():
    """A job whose first pass plays `steps`, and which always ends in `Wait()`. Gives both lists."""
    steps, made = [], []

    @job("waiter", resumable=True, retries=1)
    async def wait(attempt, input: Errand) -> Done:
        made.append(1)
        assert len(made) < 10
        while steps:
            await query(steps.pop(), attempt.run)
        raise Wait

    yield steps, made
    del JOBS["waiter"]


@pytest.mark.parametrize(
    ("step", "count"),
    [(lambda run: None, 1), (lambda run: finish(queue(run.principal, parent=run)), 2), (lifecycle.wake, 2)],
    ids=["nothing", "a child ends", "a message comes"],
)
def test_a_job_with_nothing_to_wait_for_fails_once_it_has_seen_all_there_is(user, work, passes, step, count):
    steps, made = passes
    steps.append(step)
    run = work(queue(user, "waiter"))
    assert (run.status, run.error["code"], len(made)) == ("failed", "stuck", count)


def test_retry_after_parks_the_run_whatever_messages_come_and_keeps_the_count_of_tries(user, scripted, work):
    step, chat = say("Never.", faults=[Refusal(429, {}, {"Retry-After": "600"})] * 9), chat_of(user)
    run = turns.say(chat, scripted.script(step)).run
    for _ in range(3):
        assert work(run).activity.startswith("Waiting 600 s to ask local/scripted again")
        turns.say(chat, "Try now.")
        assert status(run) == "waiting"
        end_wait(run)
    assert (work(run).error["code"], len(step.requests)) == ("provider", 4)


def test_a_message_that_came_just_before_does_not_prevent_such_a_wait_and_an_abort_ends_it(user):
    run = claim(queue(user))
    lifecycle.wake(run)
    assert lifecycle.park(run, timezone.now() + timedelta(hours=1), wakeable=False)
    lifecycle.abort(run, "Stop.")
    assert status(run) == "aborted"


def test_a_message_does_not_end_the_wait_between_tries_but_does_end_a_later_one(user, passes):
    run = finish(queue(user, "waiter"), error=FAILURE)
    lifecycle.wake(run)
    assert status(run) == "waiting"
    end_wait(run)
    lifecycle.park(claim(run), timezone.now() + timedelta(hours=1))
    lifecycle.wake(run)
    assert status(run) == "queued"
