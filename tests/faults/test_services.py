import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise

import httpx2
import psycopg
import pytest

from tests.faults.conftest import LEASE_SECONDS
from tests.harness.model import say, stall
from tests.harness.waiting import free_port, listens, until


def outage(service, how):
    """Begin one, and return the function that ends it."""
    if how == "crash":
        service.crash()
        return service.start
    service.send_signal(signal.SIGSTOP)
    return lambda: service.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("how", ["crash", "freeze"])
def test_without_redis_work_is_accepted_aborts_arrive_and_afterwards_all_runs(stack, api, model, how):
    worker, held, doomed = stack.start_worker(), stall(), stall()
    running, aborted = api.ask(model.script(held)), api.ask(model.script(doomed))
    until(lambda: held.requests and doomed.requests)
    end = outage(stack.redis, how)
    try:
        accepted = [api.ask("Hello.") for _ in range(20)]
        assert httpx2.get(f"{stack.url}/healthz", timeout=60, trust_env=False).status_code == 503
        api.post(f"runs/{aborted}/abort/")
        until(lambda: doomed.requests[0].hung_up)
        held.gate.set()
        assert api.ended(running)["status"] == "succeeded"
    finally:
        end()
    assert {(run["status"], run["attempts"]) for run in map(api.ended, accepted)} == {("succeeded", 1)}
    assert worker.poll() is None


def test_messages_that_are_wiped_from_redis_are_made_up_for(stack, api):
    runs = [api.ask("Hello.") for _ in range(20)]
    until(lambda: api.run(runs[0])["celery_id"])
    outage(stack.redis, "crash")()
    stack.start_worker()
    assert {api.ended(run)["status"] for run in runs} == {"succeeded"}


@pytest.mark.parametrize("how", ["crash", "freeze"])
def test_a_long_database_outage_costs_no_run_no_attempt_and_no_model_call(stack, api, model, how):
    processes = [stack.spawn("beat"), stack.start_worker(), stack.start_worker()]
    api.post("tasks/", name="ticking", kind="errand", cron="* * * * * *", overlap="allow", catch_up="all")
    first, second = stall("First.", calls=[("web_search", {"query": "q"})]), say("Second.")
    runs = [api.ask(model.script(first, second)) for _ in range(10)]
    until(lambda: len(first.requests) == 10 and api.list("runs/", task="ticking"))
    with api.stream(f"runs/{runs[0]}/events/") as stream:
        end = outage(stack.postgres, how)
        try:
            first.gate.set()
            if how == "crash":
                answer = api.http.get("runs/")
                assert (answer.status_code, answer.headers["Content-Type"]) == (
                    503,
                    "application/problem+json",
                )
            time.sleep(3 * LEASE_SECONDS)
            assert second.requests == []
        finally:
            end()
        streamed = [frame["data"] for frame in stream if "id" in frame]
    until(stack.is_healthy)
    assert streamed == api.events(runs[0])
    assert {(run["status"], run["attempts"]) for run in map(api.ended, runs)} == {("succeeded", 1)}
    assert (len(first.requests), len(second.requests)) == (10, 10)
    ticks = until(lambda: len(found := api.list("runs/", task="ticking")) > 3 * LEASE_SECONDS + 2 and found)
    times = sorted(datetime.fromisoformat(run["scheduled_for"]) for run in ticks)
    assert {(later - earlier).seconds for earlier, later in pairwise(times)} == {1}
    assert [process.poll() for process in processes] == [None] * 3


def test_the_first_request_after_a_database_restart_succeeds(stack, api):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(api.get, ["runs/"] * 40))  # fills the pool with connections that are about to die
    outage(stack.postgres, "crash")()
    assert api.list("runs/") == []


def test_a_worker_that_cannot_renew_its_lease_makes_no_model_call(stack, api, model):
    stack.start_worker()
    first, second = stall("First.", calls=[("web_search", {"query": "q"})]), say("Second.")
    run = api.ask(model.script(first, second))
    until(lambda: first.requests)
    with psycopg.connect(stack.postgres.url) as blocker:
        blocker.execute("LOCK jobs_worker")
        time.sleep(LEASE_SECONDS + 0.5)
        first.gate.set()
        until(lambda: api.events(run, "model_call"))
        time.sleep(1)
        assert second.requests == []
    assert api.ended(run)["attempts"] == 1


def test_processes_that_start_while_both_services_are_away_wait_for_them(stack, api):
    api.post("tasks/", name="ticking", kind="errand", cron="* * * * * *")
    ends = [outage(service, "crash") for service in (stack.postgres, stack.redis)]
    try:
        beat, worker, web = (
            stack.spawn("beat"),
            stack.spawn("worker"),
            stack.spawn("web", "--port", port := free_port()),
        )
        until(
            lambda: (
                "Waiting" in stack.output(beat)
                and "heartbeat failed" in stack.output(worker)
                and listens(port)
            )
        )
    finally:
        for end in ends:
            end()
    until(lambda: api.list("runs/", task="ticking", status="succeeded"))
    assert [process.poll() for process in (beat, worker, web)] == [None] * 3
