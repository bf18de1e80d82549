"""Waiting for a busy guard. SQLite has one lock for everything, so only PostgreSQL can show this."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.db import connection, transaction

from jobs.db import guard
from jobs.db.guard import CHAINS, Busy, locked, retry_if_busy
from jobs.models import Run, Task, Trigger
from jobs.runs import lifecycle
from jobs.starting import run_now
from jobs.worker.database import query
from project.models import Token
from tests.harness.by_hand import claim, latest
from tests.harness.client import V1
from tests.project.bearing import bearing

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def elsewhere():
    """Starts a function in another thread, and so on another connection."""

    def closing(work):
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as threads:
        yield lambda work: threads.submit(closing, work)


@pytest.fixture
def holding(elsewhere):
    """Another transaction holds the guard until the block ends, or the event that it gives is set."""

    @contextmanager
    def holding(held):
        taken, done = threading.Event(), threading.Event()

        def hold():
            with locked(held):
                connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                taken.set()
                done.wait(30)

        holder = elsewhere(hold)
        assert taken.wait(30)
        try:
            yield done
        finally:
            done.set()
            holder.result()

    return holding


@pytest.fixture
def after_a_retry(monkeypatch):
    """Sets an event once a guard has been found busy."""

    def arrange(event):
        real = Busy.__init__
        monkeypatch.setattr(Busy, "__init__", lambda *arguments: real(*arguments) or event.set())

    return arrange


@pytest.fixture
def chain(user):
    first, second = (Task.objects.create(owner=user, name=name, kind="errand") for name in "ab")
    Trigger.objects.create(upstream=first, task=second, on="always")
    return first, second


def take(held):
    with locked(held):
        return "taken"


def test_a_writer_that_waits_leaves_the_database_thread_and_its_connection_alone(
    database_thread, holding, caplog
):
    closes = []

    async def scene(done):
        await query(lambda: setattr(connection, "close", lambda: closes.append(1)))
        writer = asyncio.create_task(query(take, busy))
        for _ in range(5):
            await query(take, uuid4())
        assert not writer.done()
        done.set()
        assert (await writer, closes) == ("taken", [])
        await query(lambda: delattr(connection, "close"))

    with holding(busy := uuid4()) as done:
        asyncio.run(scene(done))
    assert caplog.messages == []


def test_two_transactions_that_each_need_the_others_guard_both_commit(elsewhere):
    both_hold_one, tries = threading.Barrier(2), []

    def take_both(first, second):
        with transaction.atomic():
            take(first)
            tries.append(first)
            if tries.count(first) == 1:
                both_hold_one.wait(30)
            return take(second)

    a, b = uuid4(), uuid4()
    rivals = [
        elsewhere(lambda: retry_if_busy(take_both, a, b)),
        elsewhere(lambda: retry_if_busy(take_both, b, a)),
    ]
    assert [rival.result() for rival in rivals] == ["taken"] * 2


def test_a_worker_lets_go_of_a_task_while_the_one_that_it_triggers_is_busy(
    chain, database_thread, holding, after_a_retry, elsewhere
):
    first, second = chain
    run = claim(run_now(first))
    with holding(second.pk):
        after_a_retry(retried := threading.Event())
        ending = elsewhere(lambda: asyncio.run(query(lifecycle.finish, run)))
        assert retried.wait(30)
        run_now(first)
    assert ending.result()
    assert (latest(run).owed, second.runs.count()) == ([], 1)
    assert not run.events.filter(type="receiver_failed").exists()


def test_an_abort_by_hand_leaves_a_busy_trigger_to_the_sweep(chain, holding):
    first, second = chain
    run = run_now(first)
    with holding(second.pk):
        lifecycle.abort(run, "Stop.")
    assert (latest(run).status, latest(run).owed) == ("aborted", ["nightcrew.trigger"])
    run.update(settle_at=latest(run).finished_at)
    lifecycle.settle(run)
    assert (second.runs.count(), Run.objects.filter(settle_at__isnull=False).count()) == (1, 0)
    assert not run.events.filter(type="receiver_failed").exists()


@pytest.mark.parametrize(("method", "path", "status"), [("post", "tasks/", 201), ("patch", "tasks/a/", 200)])
def test_a_request_that_finds_its_second_guard_busy_is_tried_again(
    chain, user, holding, after_a_retry, method, path, status
):
    send = getattr(bearing(Token(user=user).issue()), method)
    with holding(CHAINS) as done:
        after_a_retry(done)
        answer = send(V1 + path, {"name": "c", "kind": "errand", "triggers": [{"on": "error", "task": "b"}]})
    assert (answer.status_code, Task.objects.get(name="c").triggers.get().on) == (status, "error")


def test_a_guard_that_stays_busy_is_given_up_on(holding, monkeypatch):
    monkeypatch.setattr(guard, "PATIENCE_SECONDS", 0.1)
    with holding(busy := uuid4()), pytest.raises(Busy):
        retry_if_busy(take, busy)
