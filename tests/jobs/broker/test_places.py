"""Who gets a worker's slots and places, with the broker's and the worker's parts played by hand."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from datetime import timedelta
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.utils import timezone

from jobs.broker import dispatch
from jobs.broker.places import SLOTS, Places
from jobs.conf import conf
from jobs.models import Destination, Run, Task, Worker
from jobs.models.worker import Capacity
from jobs.runs import lifecycle
from jobs.worker import capacity
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.worker.executor.host import Host
from jobs.worker.executor.slots import Slots
from jobs.worker.executor.sweep import sweep
from jobs.worker.lease import Lease
from tests.harness.by_hand import claim, finish, latest, queue
from tests.harness.waiting import until

pytestmark = pytest.mark.django_db(transaction=True)


def new_worker():
    worker = Worker.objects.create(expires_at=timezone.now() + timedelta(hours=1))
    Capacity(worker=worker, slots=44, background_slots=40, commands=4).register()
    return worker


@pytest.fixture
def deliver(monkeypatch, unsent):
    """Publishes what has been asked for, and claims it for a worker. Returns the runs that have started."""
    messages, windows = [], unsent["publisher"]
    app = SimpleNamespace(send_task=lambda name, args, **_: messages.append(UUID(args[0])))
    monkeypatch.setattr(dispatch, "app", app)
    new_worker()

    def deliver():
        started = []
        while windows:
            dispatch.publish_runs([windows.pop() for _ in range(len(windows))])
            worker = Worker.objects.latest("started_at")
            started += [claim(Run(pk=run_id), worker.pk) for run_id in messages]
            messages.clear()
        return started

    return deliver


def commands(user, count):
    return [queue(user, "shell") for _ in range(count)]


def deliveries(user, url, count):
    task, _ = Task.objects.get_or_create(owner=user, name="digest", kind="errand", input={})
    input = {"destination": Destination.objects.create(task=task, url=url).pk}
    return [queue(user, "webhook", input) for _ in range(count)]


def test_a_lone_user_gets_most_places_and_the_other_runs_say_what_they_wait_for(user, deliver):
    runs = commands(user, 20)
    assert deliver() == runs[:3]
    assert {(latest(run).status, latest(run).activity, run.events.count()) for run in runs[3:]} == {
        ("queued", "Waiting for a place among commands", 1)
    }


def test_runs_that_wait_hold_up_neither_another_user_nor_other_work(user, root, deliver):
    commands(user, 20)
    deliver()
    others = {queue(root, "shell"), queue(user)}
    assert set(deliver()) == others


def test_each_end_starts_the_oldest_that_waits_without_a_sweep(user, deliver):
    runs = commands(user, 6)
    deliver()
    for ending, following in zip(runs, runs[3:], strict=False):
        finish(ending)
        assert [(run, run.activity) for run in deliver()] == [(following, "")]


def test_two_busy_users_even_out(user, root, deliver):
    first = [queue(user) for _ in range(50)]
    assert len(deliver()) == 30
    for _ in range(30):
        queue(root)
    deliver()
    for run in first[:25]:
        finish(run)
        deliver()
    assert Counter(run.principal for run in Run.objects.filter(status="running")) == {user: 17, root: 18}


def test_a_user_who_has_a_full_share_of_slots_can_still_chat(user, deliver):
    runs = [queue(user) for _ in range(35)]
    assert deliver() == runs[:30]
    assert latest(runs[-1]).activity == "Waiting for a place among the workers' background slots"
    turn = queue(user, attended=True)
    assert deliver() == [turn]


def test_one_users_chats_leave_slots_for_another(user, root, deliver):
    for _ in range(50):
        queue(user, attended=True)
    assert len(deliver()) == 33
    other = queue(root)
    assert deliver() == [other]


def test_a_host_that_hangs_takes_a_few_places_and_many_hosts_a_share(user, root, deliver):
    stuck = [run for path in "ab" for run in deliveries(user, f"https://dead.example/{path}", 10)]
    assert deliver() == stuck[:12]
    assert latest(stuck[-1]).activity == "Waiting for a place among deliveries to https://dead.example"
    elsewhere = deliveries(user, "https://other.example/", 10)
    assert deliver() == elsewhere[:3]
    assert latest(elsewhere[-1]).activity == "Waiting for a place among deliveries"
    others = deliveries(root, "https://dead.example/", 1)
    assert deliver() == others


def test_a_dead_workers_places_are_not_lost_and_a_new_workers_are_used(user, deliver):
    runs = commands(user, 10)
    deliver()
    Worker.objects.all().delete()
    new_worker(), new_worker()
    sweep(Lease(), (), ["background"])
    assert (deliver(), Capacity.objects.count()) == (runs[:6], 2)


def test_a_worker_that_is_shutting_down_adds_no_places():
    host = Host(Slots(10))
    host._heartbeat()
    assert Places().sizes[SLOTS] == 10
    host.drain()
    host._heartbeat()
    assert Places().sizes[SLOTS] == 0
    host.loop.close()


def test_waiting_for_a_place_does_not_count_against_a_time_limit(user, deliver):
    *holders, run = commands(user, 4)
    deliver()
    began = timezone.now() - timedelta(hours=1)
    run.update(held_back_at=began, deadline=began + timedelta(minutes=10))
    sweep(Lease(), (), [])
    lifecycle.time_out(run)
    finish(holders[0])
    assert deliver() == [run]
    assert round((latest(run).deadline - timezone.now()) / timedelta(minutes=1)) == 10


def test_a_message_does_not_start_a_run_that_waits_for_a_place_but_an_abort_ends_it(user, deliver):
    run = commands(user, 4)[-1]
    deliver()
    lifecycle.wake(run)
    assert deliver() == []
    lifecycle.abort(run, "Stop.")
    assert latest(run).status == "aborted"


def test_a_real_worker_runs_another_users_command_beside_a_backlog(stack, settings):
    busy, count = stack.user("has-a-backlog"), conf.max_commands + 2
    runs = [busy.start("shell", command="sleep 600") for _ in range(count)]
    try:
        until(lambda: busy.run(runs[-1])["activity"] == "Waiting for a place among commands")
        assert stack.plain.ended(stack.plain.start("shell", command="echo hi"))["result"]["output"] == "hi\n"
        assert busy.run(runs[-1])["status"] == "queued"
    finally:
        for run in reversed(runs):
            busy.post(f"runs/{run}/abort/")


def test_within_a_worker_a_user_takes_a_share_and_whoever_holds_least_goes_next(monkeypatch):
    monkeypatch.setattr(capacity, "QUIET_SECONDS", 600)
    order = []

    async def use(user):
        capacity.current_attempt.set(SimpleNamespace(run=SimpleNamespace(principal_id=user)))
        async with capacity.places("things", 4):
            order.append(user)
            await asyncio.Future()

    async def scenario():
        tasks = [asyncio.create_task(use(user)) for user in "aaaaabc"]
        await asyncio.sleep(0.05)
        assert order == list("aaab")
        tasks[3].cancel()  # one that is still waiting gives nothing back
        tasks[0].cancel()
        await asyncio.sleep(0.05)
        assert order == list("aaabc")

    asyncio.run(scenario())


def test_a_step_that_waits_in_a_worker_says_so_and_stops_the_runs_clock(user, database_thread, monkeypatch):
    monkeypatch.setattr(capacity, "QUIET_SECONDS", 0)
    run, deadline = claim(queue(user)), timezone.now() + timedelta(hours=1)
    run.update(activity="Reading", deadline=deadline)

    async def step():
        capacity.current_attempt.set(Attempt(run, run.fence, Lease()))
        async with capacity.places("readers", 1):
            return await query(latest, run)

    async def scenario():
        async with AsyncExitStack() as held, asyncio.timeout(60):
            await held.enter_async_context(capacity.places("readers", 1))
            stepping = asyncio.create_task(step())
            while (waiting := await query(latest, run)).deadline:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        return waiting, await stepping

    waiting, after = asyncio.run(scenario())
    assert (waiting.activity, after.activity) == ("Waiting for a place among readers", "Reading")
    assert after.deadline > deadline
