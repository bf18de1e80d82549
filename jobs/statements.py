"""Sending one statement, on Django's connection and in its transaction.

On PostgreSQL it goes straight to libpq. A cursor gives up the interpreter's lock several times for each
statement, and in a busy worker the switches between threads then cost more than the statement.
"""

import itertools
import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, ExecStatus, TransactionStatus

_last = threading.local()  # the connection that this thread used last, with its adapters


class Answer(NamedTuple):
    rows: list[Any]
    matched: int


def send(sql: str, params: Sequence[Any]) -> Answer:
    db: Any = connections[DEFAULT_DB_ALIAS]
    if db.vendor == "postgresql" and not (db.queries_logged or db.execute_wrappers):
        db.validate_no_broken_transaction()
        if db.connection is None:
            db.ensure_connection()
        with db.wrap_database_errors:
            return _exchange(db.connection, sql, params)
    with db.cursor() as cursor:
        cursor.execute(sql, params)
        return Answer(list(cursor.fetchall()) if cursor.description else [], cursor.rowcount)


def _exchange(connection: psycopg.Connection[Any], sql: str, params: Sequence[Any]) -> Answer:
    link = connection.pgconn
    if getattr(_last, "connection", None) is not connection:
        _last.connection, _last.adapters = connection, Transformer(connection)
    adapters = _last.adapters
    if not connection.autocommit and link.transaction_status == TransactionStatus.IDLE:
        _checked(link, link.exec_(b"BEGIN"))
    values = adapters.dump_sequence(params, [PyFormat.TEXT] * len(params))
    result = _checked(link, link.exec_params(_numbered(sql), values, adapters.types))
    if not result.ntuples:
        return Answer([], result.command_tuples or 0)
    adapters.set_pgresult(result)
    return Answer(adapters.load_rows(0, result.ntuples, tuple), result.ntuples)


def _checked(link: Any, result: Any) -> Any:
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        return result
    error = psycopg.errors.error_from_result(result)
    raise (
        psycopg.OperationalError(str(error)) if link.status == ConnStatus.BAD or not error.sqlstate else error
    )


@lru_cache(maxsize=2048)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub("%s", lambda _: f"${next(numbers)}", sql).encode()
