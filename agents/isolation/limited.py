"""A program: `limited.py WORKER_PID SECONDS COMMAND...` becomes the command, with limits on what it uses."""

import contextlib
import ctypes
import os
import resource
import signal
import sys

PR_SET_PDEATHSIG = 1
MEMORY_BYTES = 2**31
LIMITS = {resource.RLIMIT_AS: MEMORY_BYTES, resource.RLIMIT_FSIZE: 500_000_000, resource.RLIMIT_CORE: 0}


def become(worker: str, seconds: str, *argv: str) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    for kind, limit in (LIMITS | {resource.RLIMIT_CPU: int(seconds)}).items():
        with contextlib.suppress(ValueError):  # macOS cannot limit memory
            resource.setrlimit(kind, (limit, limit))
    os.nice(5)
    if os.getppid() == int(worker):
        os.execv(argv[0], argv)


if __name__ == "__main__":
    become(*sys.argv[1:])
