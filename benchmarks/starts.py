"""How soon `dev` and a command start, and the memory of an idle `dev`. It uses SQLite, and needs Linux."""

import resource
import statistics
import time

import psutil

from benchmarks import rig
from tests.harness.model import say
from tests.harness.processes import unwind_on_signals
from tests.harness.stack import Stack

ROUNDS = 3
IDLE_SECONDS = 5
MEGABYTES = 300


def family(stack):
    dev = psutil.Process(stack.dev.pid)
    return [dev, *dev.children(recursive=True)]


def first_run(stack):
    """Seconds, and seconds of CPU, from starting `dev` to the end of a run."""
    began = time.monotonic()
    stack.start_dev()
    run = stack.api.ended(stack.api.ask(stack.model.script(say("Done."))))
    assert run["status"] == "succeeded", run
    return time.monotonic() - began, rig.cpu_seconds(*family(stack))


def tasks(stack):
    def cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.monotonic(), cpu_seconds()
    stack.command("tasks")
    return time.monotonic() - began, cpu_seconds() - used


def measure():
    """The times by name, and the megabytes. PSS divides a page among the processes that share it."""
    with Stack(NIGHTCREW_PLUGINS=None) as stack:
        times = {"From starting `dev` to its first finished run, in a new data folder": first_run(stack)}
        stack.dev.terminate()
        stack.dev.wait()
        times["The same in an existing one"] = first_run(stack)
        time.sleep(IDLE_SECONDS)
        megabytes = sum(each.memory_full_info().pss for each in family(stack)) / 1e6
        return times | {"`nightcrew tasks`": tasks(stack)}, megabytes


def main():
    unwind_on_signals()
    times, sizes = zip(*(measure() for _ in range(ROUNDS)), strict=True)
    for name in times[0]:
        seconds, cpu = map(statistics.median, zip(*(each[name] for each in times), strict=True))
        rig.report(name, f"{seconds:.2f} s, and {cpu:.2f} s of CPU")
    size = statistics.median(sizes)
    rig.report("An idle `dev`, all processes (PSS)", f"{size:.0f} MB", f"{MEGABYTES} MB", size <= MEGABYTES)
