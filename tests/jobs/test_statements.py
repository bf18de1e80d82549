"""Prepared queries and plain rows give what the ORM gives, by whichever way they are sent."""

import asyncio
from contextlib import suppress
from decimal import Decimal
from uuid import uuid4

import pytest
from django.db import DataError, InternalError, connection
from django.db.models import Q

from jobs.db.functions import Call
from jobs.db.rows import add_to, inserts, new, row_of, updates
from jobs.db.statements import Among, prepared
from jobs.models import Budget, Run
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run
from jobs.worker.database import fetch, send, sending_from
from tests.harness.by_hand import latest, queue

AWKWARD = 'it\'s 100%s $1 \\ "ü" 🌊'
DEEP = [[{"big": 2**70, "half": 0.5, "none": None, "text": AWKWARD}]]

QUERIES = {
    "instances": lambda ids, text: Run.objects.filter(Q(pk__in=ids) | Q(activity=text)).order_by(
        "created_at"
    ),
    "tuples": lambda ids, text: (
        Run.objects.filter(activity=text, kind__contains="rr")
        .exclude(pk__in=ids)
        .values_list("pk", "input", "cost", "created_at", "dry_run", "parent")
    ),
}


def sent(*statements):
    async def ask():
        with sending_from(asyncio.get_running_loop()):
            return await fetch(*statements)

    return asyncio.run(ask())


def plain(rows):
    return [row_of(each) if isinstance(each, Run) else each for each in rows]


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_prepared_query_finds_what_the_orm_finds(user, database_thread, query, count):
    runs = [queue(user, input={"deep": DEEP, "number": number}) for number in range(4)]
    runs[2].update(activity=AWKWARD, cost=Decimal("0.000000125"))
    ids = [each.pk for each in runs[:count]]
    statement = prepared(lambda ids, text: query(Among(ids), text))(ids, AWKWARD)
    expected = plain(query(ids, AWKWARD))
    assert expected
    assert plain(statement.run()) == plain(*sent(statement)) == expected


def test_a_prepared_query_reads_json_of_any_depth(user, db):
    value = []
    for _ in range(300):
        value = [value]
    (run := queue(user)).update(result=value)
    assert prepared(lambda id: Run.objects.filter(pk=id))(run.pk).run()[0].result == value


def test_rows_are_stored_as_the_orm_would_store_them(user, db):
    run = new_run("errand", {"deep": DEEP}, principal=user, activity=AWKWARD, pool="commands")
    inserts(Run, [run]).store()
    assert row_of(latest(run)) == row_of(run)
    changes = {"result": [AWKWARD], "error": None, "pool": "", "cost": Decimal("1.5"), "fence": uuid4()}
    updates(Run, {run.pk: changes}).store()
    assert row_of(latest(run)) == row_of(run) | changes


def test_amounts_add_up_exactly_from_null(user, db):
    run, other = queue(user), queue(user)
    for _ in range(3):
        add_to(Run, [str(run.pk)], cost=Decimal("0.1"), input_tokens=7)
    assert (latest(run).cost, latest(run).input_tokens, latest(other).cost) == (Decimal("0.3"), 21, None)


def test_a_quickly_made_instance_has_the_defaults_and_shares_none():
    assert row_of(new(Budget, max_tokens=5)) == row_of(Budget(max_tokens=5))
    first, second = new(Run), new(Run)
    first.budgets.append("x")
    assert (second.budgets, first.pk == second.pk) == ([], False)


@pytest.mark.postgresql
def test_the_loops_connection_outlives_an_error_and_is_replaced_when_it_is_cut(user, database_thread):
    run, by_id = queue(user), prepared(lambda id: Run.objects.filter(pk=id).values_list("pk"))

    def cut():
        others = "datname = current_database() AND pid <> pg_backend_pid() AND query LIKE '%$1%'"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
            return cursor.fetchall()

    async def use():
        with sending_from(asyncio.get_running_loop()):
            with pytest.raises(DataError, match="uuid"):
                await fetch(by_id("no id"), by_id(run.pk))
            assert await fetch(by_id(run.pk)) == [[(run.pk,)]]
            assert database_thread.submit(cut).result() == [(True,)]
            return await fetch(by_id(run.pk), by_id(uuid4()))

    assert asyncio.run(use()) == [[(run.pk,)], []]


@pytest.mark.postgresql
def test_the_loop_leaves_a_server_that_has_become_read_only(user, database_thread):
    run = queue(user)
    read_only = Call("pg_catalog.set_config('default_transaction_read_only', 'on', false), now", (), bool)
    statement, _ = lifecycle.moving(run, Run.Status.WAITING)

    async def use():
        with sending_from(asyncio.get_running_loop()):
            with suppress(ValueError):  # its answer is not JSON
                await send(read_only)
            with pytest.raises(InternalError, match="read-only"):
                await send(statement)
            return await send(statement)

    assert [each.outcome for each in asyncio.run(use())] == ["stored"]


def test_a_move_is_stale_once_the_run_has_been_retried(user, db):
    statement, _ = lifecycle.moving(run := queue(user), Run.Status.RUNNING)
    run.update(retries=1)
    assert (statement.run().outcome, latest(run).status) == ("stale", "queued")
