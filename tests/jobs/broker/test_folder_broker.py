import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kombu import Connection, Exchange, Queue

BINDERS = 8
NEWS = Exchange("news", "fanout")
READER = """
import pathlib, sys
from tests.jobs.broker.test_folder_broker import connect, listen
channel = listen(connect(pathlib.Path(sys.argv[1])), "reader")
print("bound", flush=True)
sys.stdin.read()
"""


def connect(folder):
    options = {"data_folder_out": str(folder / "queues"), "control_folder": str(folder)}
    return Connection(transport="jobs.broker.filesystem:Transport", transport_options=options)


def listen(connection, name, auto_delete=True):
    Queue(name, NEWS, auto_delete=auto_delete).declare(channel=(channel := connection.channel()))
    return channel


def broadcast(connection):
    connection.Producer().publish("Hello", exchange=NEWS, declare=[NEWS])


def queues_in(folder):
    return {each.name: len(list(each.iterdir())) for each in folder.glob("queues/*")}


@pytest.fixture
def slow_disk(monkeypatch):
    """A file that has been opened stays as it is for a moment, in which another thread can find it."""

    def slowly(*args, opening=Path.open, **options):
        file = opening(*args, **options)
        time.sleep(0.005 * file.writable())
        return file

    monkeypatch.setattr(Path, "open", slowly)


def test_queues_that_are_bound_at_the_same_moment_all_get_a_broadcast(tmp_path, slow_disk):
    with connect(tmp_path) as connection:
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


def test_the_queue_of_a_reader_that_was_killed_is_deleted_and_gets_no_more(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[3]}
    with (
        connect(tmp_path) as sender,
        subprocess.Popen([sys.executable, "-c", READER, tmp_path], **pipes) as reader,
    ):
        listen(sender, "lasting", auto_delete=False).close()
        assert reader.stdout.readline() == b"bound\n"
        broadcast(sender)
        assert queues_in(tmp_path) == {"reader": 1, "lasting": 1}
        reader.kill()
        reader.wait()
        broadcast(sender)
        broadcast(sender)
        assert queues_in(tmp_path) == {"lasting": 3}
        assert len(list(tmp_path.glob("exchanges/*/*"))) == 1


def test_a_temporary_queue_ends_with_its_channel_and_can_be_declared_again(tmp_path):
    with connect(tmp_path) as connection:
        for _ in range(2):
            channel = listen(connection, "own")
            broadcast(connection)
            assert queues_in(tmp_path) == {"own": 1}
            channel.close()
            broadcast(connection)
            assert (queues_in(tmp_path), list(tmp_path.glob("exchanges/*/*"))) == ({}, [])
