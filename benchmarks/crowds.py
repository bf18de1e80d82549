"""Many runs and streams at once, a long life, and one user's backlog."""

import contextlib
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2

from benchmarks import rig
from benchmarks.latency import message
from tests.harness.model import say, stall
from tests.harness.waiting import until

CROWD, BURST = 5000, 150


def queue(count, prompt):
    from django.contrib.auth.models import User
    from django.db import transaction

    from jobs.starting import start

    root = User.objects.get(username="root")
    for done in range(0, count, 100):
        with transaction.atomic():
            for _ in range(min(100, count - done)):
                start("agent", {"prompt": prompt, "limits": {"model_call_seconds": 900}}, principal=root)


def drained(cluster):
    until(
        lambda: time.sleep(0.5) or not rig.count(cluster, "jobs_run WHERE status IN ('queued', 'running')"),
        900,
    )


def in_mid_call(cluster):
    worker, step = (
        cluster.start_worker("--concurrency", 7500, PGAPPNAME="crowded"),
        stall("Done.", patience=2),
    )
    queue(CROWD, cluster.model.script(step))
    until(lambda: time.sleep(0.5) or len(step.requests) == CROWD, 600)
    time.sleep(20)  # longer than a lease
    size, held = rig.megabytes(worker), rig.connections(cluster, "crowded")
    assert not any(each.ended for each in step.requests)
    step.gate.set()
    drained(cluster)
    lost = rig.count(cluster, "jobs_run WHERE attempts > 1 OR status <> 'succeeded'")
    found = f"{size:.0f} MB, {held} connections, {lost} leases lost"
    rig.report(
        f"{CROWD:,} runs in mid-call", found, "1,000 MB, 20, 0", size <= 1000 and held <= 20 and not lost
    )
    cluster.kill(worker)


def streams(cluster):
    chat, token = cluster.api.chat(), cluster.api.http.headers["Authorization"]
    request = (
        f"GET /api/v1/conversations/{chat}/events/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n"
    )
    with contextlib.ExitStack() as opened:
        for _ in range(500):
            client = opened.enter_context(socket.create_connection(("127.0.0.1", cluster.port)))
            client.sendall(f"{request}Accept: text/event-stream\r\n\r\n".encode())
            assert b" 200 " in client.recv(100)
        before, began = rig.cpu_seconds(cluster.web), time.monotonic()
        pooled = max(time.sleep(0.2) or rig.connections(cluster, "web") for _ in range(50))
        load = (rig.cpu_seconds(cluster.web) - before) / (time.monotonic() - began)
        answered = time.monotonic()
        cluster.api.get("runs/?limit=1")
        delay = time.monotonic() - answered
        found = f"{pooled} pooled connections, {load:.0%} of a core, a list in {delay * 1e3:.0f} ms"
    rig.report("500 open streams", found, "none held by a stream", pooled <= 20)


def completions(cluster):
    worker, said = cluster.start_worker(), cluster.model.script(say("Done.", delay=1))
    asked = {"model": "default", "messages": [{"role": "user", "content": said}]}
    options = {"headers": cluster.api.http.headers, "limits": httpx2.Limits(), "timeout": 120}
    with httpx2.Client(trust_env=False, **options) as http, ThreadPoolExecutor(BURST) as threads:
        began, address = time.monotonic(), f"{cluster.url}/v1/chat/completions"
        failed = sum(threads.map(lambda _: http.post(address, json=asked).is_error, range(BURST)))
    found = f"{failed} failed, all ended after {time.monotonic() - began:.1f} s"
    rig.report(f"{BURST} completions at once", found, "none fails", not failed)
    cluster.kill(worker)


def long_life(cluster):
    step = say("Done.")
    step.requests = rig.Forgetful()
    worker, prompt, sizes, began = cluster.start_worker(), cluster.model.script(step), [], time.monotonic()
    for _ in range(4):
        queue(5000, prompt)
        drained(cluster)
        sizes.append(rig.megabytes(worker))
    rate = 20_000 / (time.monotonic() - began)
    found = f"{', '.join(f'{each:.0f}' for each in sizes)} MB after each 5,000; {rate:.0f} a second"
    rig.report("20,000 runs through a worker", found, "flat", sizes[-1] < 1.05 * sizes[0])
    cluster.kill(worker)


def fairness(cluster):
    cluster.start_worker()
    cluster.api = cluster.user("other")
    idle = statistics.median(message(cluster) for _ in range(11))
    step = say("Done.", delay=1)  # short enough to fill the worker's core
    step.requests = rig.Forgetful()
    queue(5000, cluster.model.script(step))
    delays = [time.sleep(0.3) or message(cluster) for _ in range(21)]
    waiting = rig.count(cluster, "jobs_run WHERE status = 'queued'")
    found = f"median {statistics.median(delays) * 1e3:.0f} ms, worst {max(delays) * 1e3:.0f} ms"
    found += f", with {waiting:,} still queued; idle {idle * 1e3:.0f} ms"
    rig.report(
        "Another user's turn beside 5,000 runs",
        found,
        "not behind one of them",
        max(delays) < 5 and waiting > 0,
    )


def main():
    with rig.cluster(PGAPPNAME="web") as cluster:
        cluster.variables["PGAPPNAME"] = "other"
        rig.join(cluster)
        for measure in (streams, completions, in_mid_call, long_life, fairness):
            measure(cluster)
