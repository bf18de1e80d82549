"""CPU for a reply of 200 tokens that come one to a packet, a hundred a second, as a provider sends them."""

import itertools
import statistics
from types import SimpleNamespace

from benchmarks import rig
from tests.harness.model import say

ROUNDS, TOKENS, STEPS, SECONDS_A_TOKEN = 3, 200, 3, 0.01
TEXT = "word " * (TOKENS - 1) + "end"


def trickled(**options):
    """The scripted model waits at a gate that is shut at every other look, so once after each token."""
    gate = SimpleNamespace(is_set=itertools.cycle([False, True]).__next__)
    return say(TEXT, gate=gate, patience=SECONDS_A_TOKEN, **options)


def script(cluster):
    steps = [trickled(calls=[("read_file", {"path": f"f{n}"})]) for n in range(STEPS - 1)]
    return cluster.model.script(*steps, trickled())


def cpu(cluster, worker, runs):
    """Seconds of the worker and Redis for each reply, with its step and its share of the run."""
    api = cluster.api
    chats = [api.chat("reader") for _ in range(runs)]
    before = rig.cpu_seconds(worker, cluster.redis.process)
    ended = [api.ended(run, 120) for run in [api.say(chat, script(cluster)) for chat in chats]]
    spent = rig.cpu_seconds(worker, cluster.redis.process) - before
    assert all(run["result"]["text"] == TEXT for run in ended)
    return spent / runs / STEPS


def main():
    with rig.cluster() as cluster:
        worker = cluster.start_worker()
        cluster.api.post("agents/", name="reader", tools=["read_file"], context_tokens=200_000)
        cpu(cluster, worker, 1)
        for runs in (4, 20):
            seconds = statistics.median(cpu(cluster, worker, runs) for _ in range(ROUNDS))
            rig.report(f"CPU for a reply of {TOKENS} tokens, {runs} at a time", f"{seconds * 1e3:.1f} ms")
