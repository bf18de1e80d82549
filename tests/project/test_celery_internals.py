"""The undocumented parts of Celery, Kombu and django-celery-beat that Nightcrew relies on.

pyproject.toml puts an upper bound on each of the three. Run these tests before raising one.
"""

import inspect
from queue import Empty
from unittest.mock import Mock

import pytest
from celery import Celery
from celery.concurrency import thread
from celery.worker.consumer import Consumer
from django.db import OperationalError
from django_celery_beat.models import IntervalSchedule, PeriodicTask
from django_celery_beat.schedulers import ModelEntry
from kombu import Connection, Exchange, Queue
from kombu.transport import redis
from kombu.transport.virtual import QoS

from jobs.broker.app import app
from jobs.broker.filesystem import Transport
from jobs.tasks import scheduler
from jobs.tasks.periodic import START_TASK, RowScheduler
from jobs.worker.executor.pool import Pool


@pytest.fixture
def connect(tmp_path):
    options = {"data_folder_out": str(tmp_path / "queues"), "control_folder": str(tmp_path)}
    return lambda: Connection("filesystem://localhost//", transport=Transport, transport_options=options)


@pytest.fixture
def row(db):
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    return PeriodicTask.objects.create(name="own", task=START_TASK, args='["t"]', interval=hourly)


def test_kombu_stores_counts_reads_and_purges_messages_through_our_channel(connect, tmp_path):
    with connect() as connection:
        queue = connection.SimpleQueue("q")
        for number in range(3):
            queue.put(number)
        assert len(list(tmp_path.glob("queues/q/*.msg"))) == queue.qsize() == 3
        assert (queue.get_nowait().payload, queue.clear(), queue.qsize()) == (0, 2, 0)


def test_kombu_binds_a_fanout_through_our_channel(connect, tmp_path):
    exchange = Exchange("all", "fanout")
    with connect() as connection:
        queues = [connection.SimpleQueue(Queue(name, exchange)) for name in "ab"]
        connection.Producer().publish("news", exchange=exchange)
        assert [queue.get_nowait().payload for queue in queues] == ["news", "news"]
    assert len(list(tmp_path.glob("exchanges/to-all/*.bound"))) == 2


def test_kombu_does_not_put_back_a_message_that_was_in_hand_at_shutdown(connect, monkeypatch):
    monkeypatch.setattr(QoS, "restore_at_shutdown", False)  # as a worker does
    with connect() as connection:
        queue = connection.SimpleQueue("held")
        queue.put("in hand")
        queue.get_nowait()
    with connect() as connection, pytest.raises(Empty):
        connection.SimpleQueue("held").get_nowait()


def test_kombus_redis_channel_takes_the_option_that_turns_ack_emulation_off():
    assert "ack_emulation" in redis.Channel.from_transport_options


def test_celerys_thread_pool_calls_the_hooks_that_our_pool_overrides():
    hooks = ("on_start", "on_apply", "on_stop")
    assert {*hooks, "terminate_job"} <= vars(Pool).keys() & set(dir(thread.TaskPool))
    calls = []
    overrides = {name: lambda *_, name=name, **__: calls.append(name) for name in hooks}
    pool = type("Recorder", (thread.TaskPool,), overrides)(limit=3, app=app)
    pool.start()
    pool.apply_async(print)
    pool.stop()
    assert (tuple(calls), pool.limit) == (hooks, 3)


def test_celerys_consumer_can_stop_and_resume_reading_one_queue():
    consumer = Consumer.__new__(Consumer)  # a whole one needs a running worker
    consumer.app, consumer.task_consumer = Celery(set_as_current=False), Mock()
    consumer.task_consumer.consuming_from.return_value = False
    consumer.cancel_task_queue("celery")
    consumer.add_task_queue("celery")
    consumer.task_consumer.cancel_by_queue.assert_called_once_with("celery")
    assert consumer.task_consumer.add_queue.call_args.args[0].name == "celery"
    assert inspect.signature(consumer.call_soon).bind(print, "argument").args == (print, "argument")


@pytest.mark.django_db(transaction=True)
def test_beat_reads_its_rows_again_after_an_outage_and_leaves_ours_to_us(row, monkeypatch):
    PeriodicTask.objects.create(name="other", task="another.task", interval=row.interval)
    beat = RowScheduler(app=app, lazy=True)
    failures, read = [OperationalError("database is locked")], beat.all_as_schedule

    def read_after_an_outage():
        if failures:
            raise failures.pop()
        return read()

    monkeypatch.setattr(beat, "all_as_schedule", read_after_an_outage)
    monkeypatch.setattr(scheduler, "is_outage", lambda error: isinstance(error, OperationalError))
    beat.setup_schedule()
    beat._finalize.cancel()  # or it would write to the database at exit
    assert (failures, beat.schedule.keys() & {"own", "other"}) == ([], {"other"})


def test_beats_entry_gives_a_rows_arguments_and_says_whether_it_is_due(row):
    entry = ModelEntry(row, app=app)
    assert (entry.name, entry.args, entry.kwargs, entry.is_due().is_due) == ("own", ["t"], {}, False)
