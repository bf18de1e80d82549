"""The quick ending stores a plain success, and leaves every other to `lifecycle.finish`."""

import asyncio
from types import SimpleNamespace
from uuid import uuid4

import pytest

from jobs.models import Run
from jobs.runs import lifecycle
from jobs.signals import run_finished
from jobs.worker.attempt import Attempt
from jobs.worker.database import sending_from
from jobs.worker.executor.successes import succeed
from tests.harness.by_hand import chat_of, claim, job_of, latest, queue

RESULT = {"text": "Done."}


@pytest.fixture
def quickly(database_thread, monkeypatch):
    own = {name: each for name, each in run_finished.connected.items() if each.name.startswith("nightcrew.")}
    monkeypatch.setattr(run_finished, "connected", own)

    async def end(run):
        with sending_from(asyncio.get_running_loop()):
            return await succeed(Attempt(run, run.fence, SimpleNamespace()), RESULT)

    return lambda run: asyncio.run(end(run))


def outcome(run):
    columns = "status", "result", "error", "activity", "worker", "published_at", "hold", "settle_at", "owed"
    events = list(run.events.order_by("pk").values_list("type", "data"))
    return Run.objects.values(*columns).get(pk=run.pk), bool(latest(run).finished_at), events


def test_it_stores_what_the_careful_ending_stores(user, quickly):
    quick, careful = (claim(queue(user), worker) for worker in [uuid4()] * 2)
    assert quickly(quick).status == lifecycle.finish(careful, RESULT).status == "succeeded"
    assert outcome(quick) == outcome(careful)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda run: lifecycle.abort(run, "Stop."),
        lifecycle.wake,
        lambda run: queue(run.principal, parent=run),
        lambda run: queue(run.principal, guard=run.guard, lane=run.lane),
        lambda run: run_finished.connect(lambda **_: None, weak=False, dispatch_uid="a plugin's"),
    ],
    ids=["stopped", "woken", "a child is out", "another waits in its lane", "a plugin listens"],
)
def test_it_stores_nothing_if_more_is_to_be_done(user, quickly, meanwhile, request):
    request.addfinalizer(lambda: run_finished.disconnect(dispatch_uid="a plugin's"))
    run = claim(queue(user, lane="own"))
    meanwhile(run)
    assert (quickly(run), latest(run).status) == (None, "running")


def test_it_leaves_a_job_that_steers_a_conversation(user, quickly):
    run = claim(job_of(chat_of(user)))
    assert (quickly(run), latest(run).status) == (None, "running")
