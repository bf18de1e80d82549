"""`python -m benchmarks [NAME...]`. Each runs in a process of its own, on a fresh PostgreSQL and Redis."""

import sys

from tests.harness.processes import call, unwind_on_signals

NAMES = (
    "steps",
    "replies",
    "sqlite",
    "starts",
    "latency",
    "schedules",
    "crowds",
    "growth",
    "files",
    "maps",
    "search",
    "watches",
    "bill",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is named {unknown.pop()}. Choose from: {', '.join(NAMES)}.")
commands = [
    [sys.executable, "-c", f"from benchmarks.{name} import main; main()"] for name in sys.argv[1:] or NAMES
]
unwind_on_signals()
sys.exit(max(map(call, commands)))
