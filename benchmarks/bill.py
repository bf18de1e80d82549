"""What is sent to the model for some everyday jobs, beside release 0.2. Not how well a model does them.

A request's size is the characters of its JSON. Its cached part is what it repeats, from its start, of the
request before it in the same run. It needs git, bubblewrap and Dovecot, and the release in git's history.
"""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, takewhile
from operator import eq

from benchmarks import rig
from benchmarks.bill_jobs import Digest, Fix, MailBrief, Page, Ticket, Triage
from tests.harness.model import say, use
from tests.harness.processes import unwind_on_signals
from tests.harness.stack import ROOT, Stack

RELEASE = "c7aeb98"
NIGHTS = 30
ON_BOTH = (Digest, Page, Triage, Ticket, Fix)
SINGLY = {Fix: 31_000, Ticket: 35_250, MailBrief: 20_500}  # the characters that a run may take


@dataclass(frozen=True)
class Bill:
    characters: int = 0
    calls: int = 0
    cached: int = 0

    @classmethod
    def of(cls, requests):
        read = [json.dumps([each.body.get("tools"), each.body["messages"]]) for each in requests]
        cached = sum(sum(takewhile(bool, map(eq, *pair))) for pair in pairwise(read))
        return cls(sum(len(json.dumps(each.body)) for each in requests), len(requests), cached)

    def __add__(self, other):
        return Bill(self.characters + other.characters, self.calls + other.calls, self.cached + other.cached)

    def __str__(self):
        return f"{self.characters:,} in {self.calls} calls, {self.cached / (self.characters or 1):.0%} cached"


@contextmanager
def started(source):
    """`dev` from that folder's code, with this environment's libraries."""
    with Stack(NIGHTCREW_PLUGINS=None, PYTHONPATH=source) as stack:
        stack.model.checks_types, stack.is_old = False, source != ROOT
        stack.start_dev()
        yield stack


def first_requests(stack):
    api, model, found = stack.api, stack.model, {}

    def prompt():
        return model.script(first := use("write_file", path="a.txt", content="x"), say("Done.")), first

    text, step = prompt()
    api.ended(api.ask(text))
    found["the default agent"] = step.requests[-1]
    api.ended(api.say(api.chat(), text))
    found["the default agent, in a chat"] = step.requests[-1]
    task = api.task("agent", {"prompt": text})
    for _ in range(4):
        api.run_now(task)
    found["a task that has run three times"] = step.requests[-1]
    api.ended(api.post("runs/", kind="map", input=rows(text))["id"])
    found["a map's later rows"] = step.requests[-1]
    return {name: Bill.of([request]).characters for name, request in found.items()}


def rows(prompt):
    return {"kind": "agent", "inputs": [{"prompt": prompt}] * 5, "at_once": 1}


def nights_of(kind, stack):
    """A bill for each night."""
    bills = []
    with kind(stack) as job:
        for night in range(NIGHTS):
            stack.model.requests.clear()
            job.play(night)
            bills.append(Bill.of(stack.model.requests))
    return bills


def measure(source, kinds):
    with started(source) as stack:
        return first_requests(stack), {kind: nights_of(kind, stack) for kind in kinds}


def main():
    unwind_on_signals()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        old_first, old = measure(folder, ON_BOTH)
    first, new = measure(ROOT, (*ON_BOTH, MailBrief))
    for name, size in first.items():
        most = 9_000 if "default" in name else 5_300
        rig.report(f"First request of {name}", f"{size:,}; 0.2: {old_first[name]:,}", most, size <= most)
    for kind, most in SINGLY.items():
        for name, at in (("first", 0), ("fourth", 3)):
            bill, before = ([each for each in bills.get(kind, []) if each.calls] for bills in (new, old))
            found = f"{bill[at]}; 0.2: {before[at] if before else 'cannot'}"
            rig.report(f"{kind.title}, {name} run", found, f"{most:,}", bill[at].characters <= most)
    for kind, bills in new.items():
        before = sum(old[kind], Bill()) if kind in old else "cannot"
        rig.report(f"{kind.title}, {NIGHTS} nights", f"{sum(bills, Bill())}; 0.2: {before}")
    now, before = (sum((each for kind in ON_BOTH for each in bills[kind]), Bill()) for bills in (new, old))
    share = now.characters / before.characters
    rig.report("All that both can do", f"{now}; 0.2: {before}; {share:.3f} of it", "a tenth", share <= 0.1)
    fresh = [each.characters - each.cached for each in (now, before)]
    rig.report("Of that, not cached", f"{fresh[0]:,}; 0.2: {fresh[1]:,}; {fresh[0] / fresh[1]:.3f} of it")
