import asyncio
import errno
import os
from pathlib import Path
from uuid import uuid4

import psutil
import pytest

from jobs.files.logs import log_path
from jobs.processes import programs
from jobs.registry import JOBS, job
from tests.harness.by_hand import queue
from tests.harness.plugin import Done, Errand

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("script", ["echo {0}; sleep 600", "yes {0}", "echo {0}"])
def test_a_command_whose_log_cannot_be_written_is_ended_and_names_the_disk(root, work, monkeypatch, script):
    monkeypatch.setattr(programs, "SECONDS_TO_DIE", 600)  # so that waiting it out would be a hang
    mark = uuid4().hex
    run = queue(root, "command", {"argv": ["sh", "-c", script.format(mark)]})
    log_path(run).parent.mkdir(parents=True, exist_ok=True)
    log_path(run).symlink_to(Path("/dev/full"))
    run = work(run)
    log_path(run).unlink()
    assert (run.error["code"], run.error["message"][:16]) == ("disk", "The disk is full")
    assert [each for each in psutil.process_iter(["cmdline"]) if mark in str(each.info["cmdline"])] == []


@pytest.mark.parametrize(
    ("number", "code"), [(errno.ENOSPC, "disk"), (errno.EDQUOT, "disk"), (errno.EIO, "error")]
)
def test_any_job_names_a_full_disk_however_the_error_is_wrapped(user, work, number, code):
    async def write():
        try:
            raise OSError(number, os.strerror(number))
        except OSError as error:
            raise RuntimeError("Could not save.") from error

    @job("saver")
    async def save(attempt, input: Errand) -> Done:
        async with asyncio.TaskGroup() as group:
            group.create_task(write())

    try:
        assert work(queue(user, "saver")).error["code"] == code
    finally:
        del JOBS["saver"]
