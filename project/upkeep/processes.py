"""Keeping a restore and the installation's processes apart."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from functools import cache
from typing import IO

from django.db import connection

from jobs.conf import conf
from jobs.models import Beat, Worker
from jobs.outcomes import Refused

STOP_FIRST = "Stop `nightcrew dev`, or every web, worker, beat and Flower process, first."


@cache
def mark_running() -> IO[str]:
    """Wait for a restore that is under way, and keep any other out until this process ends."""
    fcntl.flock(lock := _lock_file(), fcntl.LOCK_SH)
    return lock


@contextlib.contextmanager
def all_stopped() -> Iterator[None]:
    with _lock_file() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(f"Nightcrew is running on {conf.home}. {STOP_FIRST}") from None
        if connection.vendor == "postgresql":
            _require_none_elsewhere()
        yield


def _lock_file() -> IO[str]:
    return (conf.home / "running.lock").open("a+")


def _require_none_elsewhere() -> None:
    """For processes with another data folder. One that has just ended looks alive, but renews nothing."""
    if not {Worker._meta.db_table, Beat._meta.db_table} <= set(connection.introspection.table_names()):
        return
    before = _signs_of_life()
    deadline = time.monotonic() + 1.2 * max(Beat.EVERY.total_seconds(), conf.lease_seconds / 3)
    while (signs := _signs_of_life()) and time.monotonic() < deadline:
        for name, _ in signs - before:
            raise Refused(f"The process {name} is using the database. {STOP_FIRST}")
        time.sleep(0.2)


def _signs_of_life() -> set[tuple[str, object]]:
    return {*Worker.alive().values_list("name", "expires_at"), *Beat.alive().values_list("name", "seen_at")}
