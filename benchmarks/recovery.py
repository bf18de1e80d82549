"""How long recovery takes with default settings: `python -m benchmarks.recovery`."""

import time

from tests.harness.cluster import Cluster
from tests.harness.model import say, stall
from tests.harness.processes import unwind_on_signals
from tests.harness.waiting import until

ROUNDS, OUTAGE_SECONDS = 5, 60


def takeover(cluster, worker, pause):
    """From a kill to the repeated model call, with a worker that starts at that moment."""
    step = stall()
    run = cluster.api.ask(cluster.model.script(step))
    until(lambda: step.requests)
    time.sleep(pause)
    cluster.kill(worker)
    killed, worker = time.time(), cluster.spawn("worker")
    until(lambda: step.requests[1:])
    step.gate.set()
    cluster.api.ended(run)
    return worker, step.requests[1].began - killed


def outage(cluster):
    first, second = stall(calls=[("web_search", {"query": "q"})]), say("Done.")
    runs = [cluster.api.ask(cluster.model.script(first, second)) for _ in range(20)]
    until(lambda: len(first.requests) == len(runs))
    cluster.postgres.crash()
    first.gate.set()
    statuses, until_then = set(), time.time() + OUTAGE_SECONDS
    while time.time() < until_then:
        statuses.add(cluster.api.http.get("runs/").status_code)
    cluster.postgres.start()
    back = time.time()
    until(cluster.is_healthy)
    outcomes = {(run["status"], run["attempts"]) for run in map(cluster.api.ended, runs)}
    print(f"PostgreSQL away for {OUTAGE_SECONDS} s: the API answered {statuses}")
    print(f"Outcomes and attempts: {outcomes}")
    print(f"The last of {len(runs)} runs went on {second.requests[-1].began - back:.1f} s after its return")


if __name__ == "__main__":
    unwind_on_signals()
    with Cluster.started() as cluster:
        worker, delays = cluster.start_worker(), []
        for pause in range(ROUNDS):  # spreads the kills over the heartbeat's period
            worker, delay = takeover(cluster, worker, pause)
            delays.append(delay)
        print(f"Takeover after a kill: {min(delays):.1f} to {max(delays):.1f} s in {ROUNDS} rounds")
        outage(cluster)
