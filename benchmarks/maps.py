"""A map of many rows whose children do nothing, beside a bare Celery group. ROWS sets how many."""

import os
import statistics
import time

from benchmarks import rig
from benchmarks.latency import message
from tests.harness.model import say

ROWS, PARTS = int(os.environ.get("ROWS", 100_000)), 5


def agents(cluster, worker):
    """A map whose children are agents of one step."""
    api, count = cluster.api, min(ROWS, 1000)
    child = {"agent": api.agent(tools=[]), "prompt": cluster.model.script(say("Positive."))}
    input = {"kind": "agent", "file": "rows.csv", "at_once": 20, "input": child}
    task = api.task("map", input, keep_workspace=True)
    api.send("PUT", f"tasks/{task}/files/rows.csv", content=table(count))
    began, cpu = time.monotonic(), rig.cpu_seconds(worker)
    assert api.ended(api.post(f"tasks/{task}/run/")["id"], 900)["result"] == {"succeeded": count, "failed": 0}
    each, rate = (rig.cpu_seconds(worker) - cpu) / count, count / (time.monotonic() - began)
    rig.report(
        f"A map of {count:,} one-step agents", f"{rate:.0f} a second, {each * 1e3:.1f} ms of CPU a row"
    )


def table(count):
    return "id,name\n" + "".join(f"{number},Port number {number}\n" for number in range(count))


def main():
    with rig.cluster() as cluster:
        bare = rig.peer("bare_group.py", ROWS, REDIS_URL=cluster.redis.url.replace("/0", "/1"))
        rig.report(f"A bare Celery group of {ROWS:,}", f"{ROWS / bare:.0f} a second")
        worker, api = cluster.start_worker(), cluster.api
        task = api.task("map", {"kind": "stamp", "file": "rows.csv", "at_once": 20}, keep_workspace=True)
        api.send("PUT", f"tasks/{task}/files/rows.csv", content=table(ROWS))
        cluster.api = cluster.user("other")
        idle = statistics.median(message(cluster) for _ in range(5))
        began, run, delays = time.monotonic(), api.post(f"tasks/{task}/run/")["id"], []
        for part in range(1, PARTS + 1):
            start, cpu = time.monotonic(), rig.cpu_seconds(worker)
            while not rig.count(cluster, f"jobs_map WHERE succeeded >= {ROWS * part // PARTS}"):
                time.sleep(0.2)
            each = (rig.cpu_seconds(worker) - cpu) / (ROWS / PARTS)
            rate = ROWS / PARTS / (time.monotonic() - start)
            found = f"{rate:.0f} a second, {each * 1e3:.1f} ms of CPU a row"
            rig.report(f"Fifth {part} of the map", f"{found}, {rig.megabytes(worker):.0f} MB")
            delays += [message(cluster) for _ in range(3 if part < PARTS else 0)]
        assert api.ended(run, 900)["result"] == {"succeeded": ROWS, "failed": 0}
        whole = f"{ROWS / (time.monotonic() - began):.0f} a second, {rig.megabytes(worker):.0f} MB at its end"
        rig.report("The whole map, with its results", whole)
        found = f"median {statistics.median(delays) * 1e3:.0f} ms, worst {max(delays) * 1e3:.0f} ms"
        rig.report("Another user's turn meanwhile", f"{found}; idle {idle * 1e3:.0f} ms")
        agents(cluster, worker)
