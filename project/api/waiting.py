"""Holding a request open until a run has ended."""

import threading
import time

from django.db import connection

from jobs.live import updates
from jobs.models import Run

# Nudges may be lost, so whoever waits for one also looks this often.
POLL_SECONDS = 1

# Set when the server shuts down, so that what is held open lets go.
closing = threading.Event()


def wait_for_end(run: Run, seconds: float) -> None:
    deadline, changed = time.monotonic() + seconds, threading.Event()
    with updates.watching(run.guard, lambda delta: None if delta else changed.set()):
        while (left := deadline - time.monotonic()) > 0 and not closing.is_set():
            changed.clear()
            if not Run.objects.live().filter(pk=run.pk).exists():
                return
            connection.close()
            changed.wait(min(left, POLL_SECONDS))
