"""What only real processes show: signals, streaming, and starting from nothing."""

import os
import signal

import psutil

from tests.harness.model import stall
from tests.harness.processes import is_alive
from tests.harness.stack import Stack
from tests.harness.waiting import free_port, until


def test_from_nothing_ask_starts_a_worker_streams_and_at_ctrl_c_aborts_and_leaves_nothing_running():
    with Stack() as stack:
        step = stall("Still thinking")
        ask = stack.spawn("ask", stack.model.script(step))
        until(lambda: "Still" in stack.output(ask) or ask.poll() is not None)
        [worker] = psutil.Process(ask.pid).children()
        os.killpg(ask.pid, signal.SIGINT)
        assert ask.wait(60) == 130
        until(lambda: step.requests[0].hung_up)
        until(lambda: not is_alive(worker.pid))
        assert '"status": "aborted"' in stack.command("runs", "--json").stdout


def test_servers_that_are_away_get_advice_and_no_traceback():
    database = f"postgres://crew:hunter2@127.0.0.1:{free_port()}/crew"
    with Stack(DATABASE_URL=database, REDIS_URL=f"redis://:hunter2@127.0.0.1:{free_port()}") as stack:
        done = stack.command("doctor", check=False)
    assert done.returncode == 1
    assert all(name in done.stdout for name in ("DATABASE_URL", "REDIS_URL"))
    assert not any(word in done.stdout + done.stderr for word in ("Traceback", "hunter2"))
