"""Nightcrew behind PgBouncer in transaction mode, as managed databases have it."""

import signal

import psutil
import pytest

from tests.harness.cluster import Cluster
from tests.harness.model import say, use
from tests.harness.waiting import until
from tests.shipping.main_job import play_the_main_job


@pytest.fixture
def stack():
    with Cluster.started(pooled=True, NIGHTCREW_LEASE_SECONDS=3) as cluster:
        yield cluster


def test_schedules_agents_and_summaries_work_over_shared_connections(stack, api, model):
    stack.start_worker()
    prompt = model.script(
        *(use("update_todos", todos=[{"text": f"{n}", "status": "todo"}]) for n in range(8)), say("Done.")
    )
    assert {api.ended(run)["result"]["text"] for run in [api.ask(prompt) for _ in range(10)]} == {"Done."}
    chat = api.ended(api.ask(prompt))["transcript"]
    summary = api.post("runs/", kind="summary", input={"conversation": chat, "up_to": 9})
    assert api.ended(summary["id"])["result"] == {"covers_to": 9}
    stack.spawn("beat")
    play_the_main_job(stack)
    assert "Traceback" not in stack.output()


def test_a_worker_that_freezes_in_a_transaction_still_loses_its_lock(stack, api):
    frozen = stack.start_worker()
    run = api.start("errand", then="freeze_once")
    until(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
    stack.start_worker()
    assert api.ended(run)["attempts"] == 2
    frozen.send_signal(signal.SIGCONT)
    until(lambda: "Dropped run" in stack.output(frozen))
    assert len(api.events(run, "errand_wrote")) == 1
