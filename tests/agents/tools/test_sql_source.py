"""Tasks that watch a query on PostgreSQL, and what holds for any watched service."""

import psycopg
import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from agents.models import Conversation, Message
from jobs.models import Service
from jobs.models.validators import InUse
from jobs.runs.exposure import mark_of
from tests.harness import services

ORDERS = {"service": "shop", "query": "SELECT * FROM orders ORDER BY id", "key": "id"}


@pytest.fixture(scope="module")
def postgresql():
    with services.PostgreSQL() as server:
        yield server


@pytest.fixture
def shop(postgresql, transactional_db):
    Service(name="shop", kind="sql", base_url=postgresql.url, everyone=True).save()
    with psycopg.connect(postgresql.url, autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS orders")
        connection.execute("CREATE TABLE orders (id int, total decimal(8, 2), status text)")
        connection.execute("INSERT INTO orders VALUES (5, 2.5, 'open')")
        yield connection


def test_a_row_is_news_once_even_if_its_key_is_lower(watch, shop):
    task = watch(**ORDERS)
    assert task.news() == [{"title": "id 5", "id": 5, "total": "2.50", "status": "open"}]
    shop.execute("INSERT INTO orders VALUES (3, 1, 'open'), (6, 1, 'open')")
    shop.execute("UPDATE orders SET status = 'paid'")
    assert task.news("id") == [3, 6]
    assert task.news() == []


def test_a_key_of_two_columns_makes_a_change_news(watch, shop):
    task = watch(**ORDERS | {"key": ["id", "status"], "first": "skip"})
    assert task.news() == []
    shop.execute("UPDATE orders SET status = 'paid'")
    assert task.news("status") == ["paid"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT total FROM orders WHERE false", "no column id for its key. It has: total"),
        ("SELECT NULL AS id", "The key id is null"),
        ("SELECT 7 AS id FROM generate_series(1, 2)", "Two rows have the same id: 7"),
        ("SELECT 1 AS id, 2 AS id", "two columns that are named id"),
        ("SELECT generate_series(1, 10001) AS id", "more than 10,000 rows"),
        ("SELECT id FROM gone", "does not exist"),
        ("DELETE FROM orders RETURNING id", "SELECT"),
    ],
)
def test_a_broken_query_fails_the_task_with_its_cause(watch, shop, query, cause):
    assert cause in watch(**ORDERS | {"query": query}).failure()
    assert shop.execute("SELECT id FROM orders").fetchall() == [(5,)]


def test_a_query_is_held_to_the_services_timeout(watch, shop):
    Service.objects.update(timeout=1)
    assert "timeout of 1 s" in watch(**ORDERS | {"query": "SELECT pg_sleep(600) AS id"}).failure()


def test_a_watch_without_its_key_or_the_right_to_the_host_is_not_saved(watch, shop, tmp_path):
    with pytest.raises(ValidationError, match="key: Field required"):
        watch(service="shop", query="SELECT 1")
    Service.objects.update(base_url=f"sqlite:///{tmp_path}/shop.db")
    with pytest.raises(PermissionDenied, match="run_on_host"):
        watch(**ORDERS)


def test_the_right_to_the_service_is_checked_at_each_look_and_on_saving(watch, shop):
    task = watch(**ORDERS)
    assert task.news("id") == [5]
    Service.objects.update(everyone=False)
    assert "may use no service" in task.failure()
    with pytest.raises(PermissionDenied, match="may use no service"):
        watch(**ORDERS)


@pytest.mark.parametrize("trusted", [False, True])
def test_items_expose_unless_the_service_is_trusted(watch, shop, trusted):
    Service.objects.update(trusted=trusted)
    task = watch(**ORDERS)
    assert task.news("id") == [5]
    conversation = Conversation.objects.get(speakers__run=task.runs[0])
    assert bool(mark_of(conversation.pk)) != trusted
    assert Message.objects.get(run=task.runs[0], role="user").private


def test_a_watched_service_cannot_be_deleted_or_renamed(watch, shop, django_user_model):
    task, service = watch(**ORDERS).task, Service.objects.get()
    Service.objects.create(
        name="shop", kind="git", owner=django_user_model.objects.create(username="x")
    ).delete()
    with pytest.raises(InUse):
        service.delete()
    service.name = "store"
    with pytest.raises(InUse):
        service.save()
    task.delete()
    service.save()
