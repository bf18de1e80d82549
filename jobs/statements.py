"""Sending one statement, on Django's connection and in its transaction.

On PostgreSQL it goes straight to libpq. A cursor gives up the interpreter's lock several times for each
statement, and in a busy worker the switches between threads then cost more than the statement.
"""

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, ExecStatus, TransactionStatus

KEPT = "_nightcrew"  # on a connection: its adapters, and the names of its prepared statements


class Answer(NamedTuple):
    rows: list[Any]
    matched: int


def send(sql: str, params: Sequence[Any], one_plan: bool = False) -> Answer:
    """`one_plan` says that the values make no difference to the best plan, so the server may keep it."""
    db: Any = connections[DEFAULT_DB_ALIAS]
    if db.vendor == "postgresql" and not (db.queries_logged or db.execute_wrappers):
        db.validate_no_broken_transaction()
        if db.connection is None:
            db.ensure_connection()
        with db.wrap_database_errors:
            return _exchange(db.connection, sql, params, one_plan)
    with db.cursor() as cursor:
        cursor.execute(sql, params)
        return Answer(list(cursor.fetchall()) if cursor.description else [], cursor.rowcount)


def _exchange(connection: psycopg.Connection[Any], sql: str, params: Sequence[Any], one_plan: bool) -> Answer:
    link = connection.pgconn
    if KEPT not in vars(connection):
        vars(connection)[KEPT] = Transformer(connection), {}
    adapters, prepared = vars(connection)[KEPT]
    if not connection.autocommit and link.transaction_status == TransactionStatus.IDLE:
        if not params:
            return _answer(_checked(link, link.exec_(f"BEGIN; {sql}".encode())), adapters)
        _checked(link, link.exec_(b"BEGIN"))
    values = adapters.dump_sequence(params, [PyFormat.TEXT] * len(params))
    form = _numbered(sql), adapters.types
    if one_plan and form not in prepared:
        _checked(link, link.prepare(name := b"nightcrew_%d" % len(prepared), *form))
        prepared[form] = name
    answer = (
        link.exec_prepared(prepared[form], values) if one_plan else link.exec_params(form[0], values, form[1])
    )
    return _answer(_checked(link, answer), adapters)


def _answer(result: Any, adapters: Any) -> Answer:
    if not result.ntuples:
        return Answer([], result.command_tuples or 0)
    adapters.set_pgresult(result)
    return Answer(adapters.load_rows(0, result.ntuples, tuple), result.ntuples)


def _checked(link: Any, result: Any) -> Any:
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        return result
    error = psycopg.errors.error_from_result(result)
    is_lost = link.status == ConnStatus.BAD or not error.sqlstate
    raise psycopg.OperationalError(str(error)) if is_lost else error


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub("%s", lambda _: f"${next(numbers)}", sql).encode()
