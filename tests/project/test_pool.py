"""A process's pool of PostgreSQL connections, when more threads want one than it has."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import OperationalError, connection
from django.test import Client

from jobs.db.outages import Overloaded, is_outage
from project.api.support import problems
from project.models import Token
from project.postgresql import base
from project.protocols.openai import chats
from tests.harness.waiting import free_port

TIMEOUT = 0.3


@pytest.fixture
def pooled(db):
    """Makes wrappers, as each thread has, that share a pool of one connection."""
    made = []

    def make(size=1, **changes):
        pool = connection.settings_dict["OPTIONS"]["pool"] | {"max_size": size, "timeout": TIMEOUT}
        made.append(
            base.DatabaseWrapper(connection.settings_dict | {"OPTIONS": {"pool": pool}} | changes, "small")
        )
        return made[-1]

    yield make
    made[0].close_pool()


@pytest.mark.postgresql
def test_threads_queue_for_longer_than_the_pools_timeout(pooled):
    def work(number):
        with closing(pooled()) as own, own.cursor() as cursor:
            time.sleep(2 * TIMEOUT if number == 0 else TIMEOUT / 4)
            cursor.execute("SELECT %s", [number])
            return cursor.fetchone()[0]

    with ThreadPoolExecutor(10) as threads:
        assert list(threads.map(work, range(10))) == list(range(10))


@pytest.mark.postgresql
def test_a_pool_that_stays_in_use_is_not_called_an_absent_database(pooled, monkeypatch):
    monkeypatch.setattr(base, "QUEUE_SECONDS", 0.1)
    with closing(pooled()) as holder:
        holder.ensure_connection()
        with pytest.raises(Overloaded) as raised:
            pooled().ensure_connection()
    assert is_outage(raised.value)
    assert b"too busy" in problems.unavailable(raised.value).content


@pytest.mark.postgresql
def test_nobody_queues_for_a_server_that_is_away(pooled):
    with pytest.raises(OperationalError, match=f"after {TIMEOUT}"):
        pooled(size=16, PORT=free_port()).ensure_connection()


def test_a_client_may_repeat_a_completion_that_the_database_could_not_take(user, monkeypatch):
    def away(*_):
        raise OperationalError

    monkeypatch.setattr(chats, "send", away)
    client = Client(headers={"Authorization": f"Bearer {Token(user=user).issue()}"})
    asked = {"model": "default", "messages": [{"role": "user", "content": "Hi"}]}
    answer = client.post("/v1/chat/completions", asked, content_type="application/json")
    assert (answer.status_code, answer["Retry-After"], "X-Should-Retry" in answer) == (503, "2", False)
