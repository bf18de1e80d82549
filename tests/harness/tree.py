import sys

import psutil

SCRIPT = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
with open(sys.argv[1], "a") as pids:
    print(os.getpid(), file=pids)
print("started", flush=True)
time.sleep(100)
"""


class Tree:
    """A command that is hard to be rid of: it ignores SIGTERM, and leaves a daemon that does too."""

    def __init__(self, folder):
        self.file = folder / "pids"
        self.file.touch()
        self.argv = [sys.executable, "-c", SCRIPT, str(self.file)]

    def is_up(self):
        return len(self.file.read_text().split()) == 2

    def is_gone(self):
        return self.is_up() and not any(psutil.pid_exists(int(pid)) for pid in self.file.read_text().split())
