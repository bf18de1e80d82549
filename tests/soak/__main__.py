"""Runs conversations and schedules under random faults, and audits what became of them."""

import argparse
import sys
import tempfile
import time
from collections import Counter

from tests.harness.processes import unwind_on_signals
from tests.soak.audit import CUT_OFF, FATES, audit, repeated_calls
from tests.soak.running import soak


def tally(counts):
    return f"{counts.total()} ({', '.join(f'{count} {name}' for name, count in sorted(counts.items()))})"


parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--conversations", type=int, default=2000)
parser.add_argument("--rate", type=float, default=7, help="conversations begun a second")
parser.add_argument("--lease", type=float, default=15, help="NIGHTCREW_LEASE_SECONDS")
parser.add_argument("--pgbouncer", action="store_true", help="put PgBouncer before the database")
safeguards = ["fence", "stop", "exposure", "holds", "grants"]
parser.add_argument("--without", nargs="+", choices=safeguards, default=[], help="take safeguards out")
given = parser.parse_args()
unwind_on_signals()

began = time.monotonic()
plan = given.seed, given.conversations, given.lease, given.rate, given.without, given.pgbouncer
with soak(*plan) as (cluster, load, faults):
    findings, totals = audit(cluster, load), dict.fromkeys(["lost", "doubled", "stuck", "breached"], 0)
    runs = cluster.sql("SELECT status, attempts FROM jobs_run")
    unknown = cluster.sql("SELECT id FROM agents_message WHERE text LIKE '%interrupted, outcome unknown%'")
    print(f"Seed {given.seed}: {given.conversations} conversations in {time.monotonic() - began:.0f} s")
    print("Faults:", tally(faults))
    print("Runs:", tally(Counter(run.status for run in runs)))
    print("Takeovers:", sum(run.attempts - 1 for run in runs))
    print("Model calls:", len(cluster.model.requests))
    print("Model calls paid twice:", sum(map(repeated_calls, load.stories)))
    actions, made = cluster.sql(FATES), {each.target for each in load.tracker.seen}
    print("Actions:", tally(Counter(each.fate for each in actions)))
    lost = [each for each in actions if each.fate == CUT_OFF]
    print("Lost actions that had taken effect:", sum(f"/api{each.path}" in made for each in lost))
    print("Tool calls of unknown outcome:", len(unknown), end="\n\n")
    for finding in findings:
        totals[finding.verdict] += finding.count
        print(f"  promise {finding.promise:2}  {finding.verdict:8} {finding.what:38} {finding.count}")
    print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in totals.items()))
    if any(totals.values()):
        with tempfile.NamedTemporaryFile("w", prefix="nightcrew-soak-", suffix=".log", delete=False) as log:
            log.write(cluster.output())
        print(f"The processes' output is in {log.name}")
sys.exit(any(totals.values()))
