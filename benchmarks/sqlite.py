"""The runs of `steps` on SQLite, with no other service. Only the worker is charged."""

import statistics

from benchmarks import rig
from benchmarks.steps import ROUNDS, add_reader, script
from tests.harness.processes import unwind_on_signals
from tests.harness.stack import Stack


def cpu(stack, worker, runs, steps):
    api, prompt = stack.api, script(stack, steps)
    chats = [api.chat("reader") for _ in range(runs)]
    for chat in chats:
        for n in range(steps - 1):
            api.send("PUT", f"conversations/{chat}/files/f{n}", content=f"f{n}{' lorem' * 170}")
    before = rig.cpu_seconds(worker)
    ended = [api.ended(run, 300) for run in [api.say(chat, prompt) for chat in chats]]
    assert all(len(run["result"]["tool_calls"]) == steps - 1 for run in ended)
    return (rig.cpu_seconds(worker) - before) / runs / steps


def main():
    unwind_on_signals()
    with Stack() as stack:
        stack.model.requests, stack.model.checks_types = rig.Forgetful(), False
        stack.start_web()
        worker = stack.spawn("worker")
        add_reader(stack)
        cpu(stack, worker, 4, 10)
        for runs, steps in ((40, 10), (4, 100)):
            seconds = statistics.median(cpu(stack, worker, runs, steps) for _ in range(ROUNDS))
            rig.report(f"CPU a step on SQLite, {runs} chats of {steps}", f"{seconds * 1e3:.1f} ms")
