"""How soon an idle worker reacts, beside a bare Celery task's pickup."""

import statistics
import time

from benchmarks import rig
from tests.harness.model import say, stall
from tests.harness.waiting import until

ROUNDS = 35


def message(cluster, chat=None):
    step, chat = say("Done."), chat or cluster.api.chat()
    prompt, sent = cluster.model.script(step), time.time()
    run = cluster.api.say(chat, prompt)
    until(lambda: step.requests)
    cluster.api.ended(run)
    return step.requests[0].began - sent


def wake(cluster):
    woken, chat = say("Woken."), cluster.api.chat()
    cluster.api.ended(cluster.api.say(chat, cluster.model.script(say("Waiting."), woken)))
    job = cluster.api.start("stamp", chat, at=0.1)
    until(lambda: woken.requests)
    return woken.requests[0].began - cluster.api.ended(job)["result"]["at"]


def abort(cluster):
    step = stall()
    run = cluster.api.ask(cluster.model.script(step))
    until(lambda: step.requests)
    sent = time.time()
    cluster.api.post(f"runs/{run}/abort/")
    return until(lambda: step.requests[0].ended) - sent


def main():
    with rig.cluster() as cluster:
        pickup = rig.peer("bare_task.py", REDIS_URL=cluster.redis.url.replace("/0", "/1"))
        rig.report("A bare Celery task's pickup", f"{pickup * 1e3:.1f} ms")
        cluster.start_worker()
        for name, measure in [
            ("A job's end to its parent's model request", wake),
            ("A message's POST to its model request", message),
            ("An abort's POST to the closed socket", abort),
        ]:
            delay = statistics.median([measure(cluster) for _ in range(ROUNDS)][5:])
            rig.report(
                name,
                f"{delay * 1e3:.0f} ms, {delay / pickup:.1f} pickups",
                "7 pickups",
                delay <= 7 * pickup,
            )
