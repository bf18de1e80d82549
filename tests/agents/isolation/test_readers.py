"""Readers' processes end when they should, and scratch files go."""

import asyncio
import os
import signal
import subprocess
import sys
import uuid
from types import SimpleNamespace

import pytest

from agents.isolation import scratch
from agents.isolation.readers import LIMITED, Unreadable, run_limited
from jobs.conf import conf
from jobs.starting import start
from tests.harness.processes import is_alive
from tests.harness.waiting import until

SLEEPER = [sys.executable, "-c", "import os, time; print(os.getpid(), flush=True); time.sleep(60)"]


def test_a_cancelled_reader_is_killed(tmp_path):
    async def cancel_it(output):
        reading = asyncio.create_task(run_limited(SLEEPER, b"", 60, output))
        pid = await asyncio.to_thread(until, (tmp_path / "pid").read_text)
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
        return int(pid)

    with (tmp_path / "pid").open("wb") as output:
        assert not is_alive(asyncio.run(cancel_it(output)))


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere only its limit on CPU ends it.")
def test_a_reader_dies_with_its_worker():
    line = ["sh", "-c", '"$0" "$1" $$ 60 "$2" "$3" "$4" & wait', sys.executable, LIMITED, *SLEEPER]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as worker:
        reader = int(worker.stdout.readline())
        os.kill(worker.pid, signal.SIGKILL)
    until(lambda: not is_alive(reader), 20)


@pytest.mark.parametrize("greed", ["while True: pass", "bytes(2**32)"])
def test_a_reader_that_takes_too_much_is_stopped(greed):
    with pytest.raises(Unreadable, match=r"takes more than \d+ s"):
        asyncio.run(run_limited([sys.executable, "-c", greed], b"", 1))


def test_an_ending_also_clears_what_a_crash_left_but_nothing_of_a_live_run(
    user, tmp_path, django_capture_on_commit_callbacks
):
    conf.home = tmp_path
    live, ended = start("research", {"question": "Why?"}, principal=user), SimpleNamespace(pk=uuid.uuid4())
    for run in (live.pk, ended.pk, uuid.uuid4()):
        scratch.Scratch(run).root.mkdir(parents=True)
    with django_capture_on_commit_callbacks(execute=True):
        scratch.clear_scratch(ended)
    assert list((tmp_path / "scratch").iterdir()) == [scratch.Scratch(live.pk).root]
