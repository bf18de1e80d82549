import threading
from concurrent.futures import ThreadPoolExecutor

from kombu import Connection

BINDERS = 8


def test_queues_that_are_bound_at_the_same_moment_all_get_a_broadcast(tmp_path):
    options = {"data_folder_out": str(tmp_path / "queues"), "control_folder": str(tmp_path)}
    with Connection(transport="jobs.broker.filesystem:Transport", transport_options=options) as connection:
        channel, together = connection.channel(), threading.Barrier(BINDERS)

        def bind(exchange, queue):
            together.wait()
            channel._queue_bind(exchange, "", None, queue)
            return channel.get_table(exchange)

        with ThreadPoolExecutor(BINDERS) as threads:
            for exchange in (f"news{number}" for number in range(50)):
                queues = [f"{exchange}-{number}" for number in range(BINDERS)]
                assert all(threads.map(bind, [exchange] * BINDERS, queues))
                channel._put_fanout(exchange, {"said": exchange}, "")
                assert [channel._get(queue) for queue in queues] == [{"said": exchange}] * BINDERS
