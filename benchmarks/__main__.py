"""`python -m benchmarks [NAME...]`. Each runs in a process of its own, on a fresh PostgreSQL and Redis."""

import subprocess
import sys

NAMES = ("steps", "latency", "schedules", "crowds", "growth")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is named {unknown.pop()}. Choose from: {', '.join(NAMES)}.")
commands = [
    [sys.executable, "-c", f"from benchmarks.{name} import main; main()"] for name in sys.argv[1:] or NAMES
]
sys.exit(max(map(subprocess.call, commands)))
