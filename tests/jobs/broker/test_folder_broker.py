import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kombu import Connection

BINDERS = 8


@pytest.fixture
def slow_disk(monkeypatch):
    """A file that has been opened stays as it is for a moment, in which another thread can find it."""

    def slowly(*args, opening=Path.open, **options):
        file = opening(*args, **options)
        time.sleep(0.005 * file.writable())
        return file

    monkeypatch.setattr(Path, "open", slowly)


def test_queues_that_are_bound_at_the_same_moment_all_get_a_broadcast(tmp_path, slow_disk):
    options = {"data_folder_out": str(tmp_path / "queues"), "control_folder": str(tmp_path)}
    with Connection(transport="jobs.broker.filesystem:Transport", transport_options=options) as connection:
        channel, together = connection.channel(), threading.Barrier(BINDERS)

        def bind(exchange, queue):
            together.wait()
            channel._queue_bind(exchange, "", None, queue)
            return channel.get_table(exchange)

        with ThreadPoolExecutor(BINDERS) as threads:
            for exchange in (f"news{number}" for number in range(10)):
                queues = [f"{exchange}-{number}" for number in range(BINDERS)]
                assert all(threads.map(bind, [exchange] * BINDERS, queues))
                channel._put_fanout(exchange, {"said": exchange}, "")
                assert [channel._get(queue) for queue in queues] == [{"said": exchange}] * BINDERS
