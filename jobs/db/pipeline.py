"""Sending statements to PostgreSQL from the event loop, on libpq's own asynchronous calls.

A hand-over to a thread costs more than a commit does, and psycopg's `AsyncConnection` little less.
Statements that are sent together take one round trip, and are one transaction. A connection has one such
exchange in flight, so that PgBouncer can lend its server to another between any two.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg import pq
from psycopg.adapt import Transformer
from pydantic_core import from_json

from jobs.db.functions import Call
from jobs.db.outages import is_outage
from jobs.db.statements import Select
from jobs.text.storable import json_of

Sendable = Call[Any] | Select[Any]

_connector = ThreadPoolExecutor(1, "connector")  # a stalled volume can take all of asyncio's own threads


@dataclass
class Exchange:
    statements: Sequence[Sendable]
    answer: asyncio.Future[list[Any]]


class Pipeline:
    """A few connections, opened when they are needed. Urgent exchanges go ahead of the others."""

    def __init__(self, size: int) -> None:
        self.size, self.count = size, 0
        self.idle: list[Line] = []
        self.urgent, self.ordinary = deque[Exchange](), deque[Exchange]()
        self._connecting: set[asyncio.Task[None]] = set()

    def send(self, statements: Sequence[Sendable], is_urgent: bool) -> asyncio.Future[list[Any]]:
        """The answers come once the transaction has committed. Cancelling does not undo what was sent."""
        exchange = Exchange(statements, asyncio.get_running_loop().create_future())
        (self.urgent if is_urgent else self.ordinary).append(exchange)
        self.dispatch()
        return exchange.answer

    def dispatch(self) -> None:
        while self.idle and (exchange := self._next()):
            self.idle.pop().start(exchange)
        if self.count < self.size and len(self.urgent) + len(self.ordinary) > len(self._connecting):
            self.count += 1
            self._connecting.add(asyncio.create_task(self._connect()))

    def close(self) -> None:
        for line in self.idle.copy():
            line.drop()

    def _next(self) -> Exchange | None:
        while waiting := self.urgent or self.ordinary:
            if not (exchange := waiting.popleft()).answer.done():
                return exchange
        return None

    async def _connect(self) -> None:
        try:
            database = await asyncio.get_running_loop().run_in_executor(_connector, _connected)
            self.idle.append(Line(self, database))
        except Exception as error:
            self.count -= 1
            while exchange := self._next():  # each tries again, after a pause
                exchange.answer.set_exception(error)
        self._connecting = {each for each in self._connecting if each is not asyncio.current_task()}
        self.dispatch()


def _connected() -> Any:
    """Django's connection, so that it has the project's settings, but from outside any pool."""
    usual = connections[DEFAULT_DB_ALIAS]
    options = {name: each for name, each in usual.settings_dict["OPTIONS"].items() if name != "pool"}
    database = type(usual)(usual.settings_dict | {"OPTIONS": options}, usual.alias)
    database.ensure_connection()
    return database


class Line:
    """One connection."""

    def __init__(self, pipeline: Pipeline, database: Any) -> None:
        self.pipeline, self.database, self.loop = pipeline, database, asyncio.get_running_loop()
        self.pg, self.loader = database.connection.pgconn, Transformer(database.connection)
        self.socket: int = self.pg.socket
        self.exchange: Exchange | None = None
        self.results: list[Any] = []
        self.pg.enter_pipeline_mode()
        self.loop.add_reader(self.socket, self._receive)

    def start(self, exchange: Exchange) -> None:
        self.exchange, self.results = exchange, []
        try:
            for sql, values in list(map(_encoded, exchange.statements)):
                self.pg.send_query_params(sql, values)
            self.pg.pipeline_sync()
            if self.pg.flush():
                self.loop.add_writer(self.socket, self._send_more)
        except Exception as error:
            self.drop(error)

    def drop(self, error: Exception | None = None) -> None:
        self.loop.remove_reader(self.socket)
        self.loop.remove_writer(self.socket)
        self.database.connection.close()
        self.pipeline.count -= 1
        if self in self.pipeline.idle:
            self.pipeline.idle.remove(self)
        if error:
            self._answer(error)
            self.loop.call_soon(self.pipeline.dispatch)

    def _send_more(self) -> None:
        try:
            if not self.pg.flush():
                self.loop.remove_writer(self.socket)
        except psycopg.Error as error:
            self.drop(error)

    def _receive(self) -> None:
        try:
            if not self._has_all_results():
                return
        except psycopg.Error as error:
            self.drop(error)
            return
        if (failure := self._answer()) and is_outage(failure):
            self.drop()  # a server that has become read-only keeps its connections open
        else:
            self.pipeline.idle.append(self)
        self.pipeline.dispatch()

    def _has_all_results(self) -> bool:
        """They count only with the last, since the transaction commits just before that."""
        self.pg.consume_input()
        while self.exchange and not self.pg.is_busy():
            if self.pg.status == pq.ConnStatus.BAD:
                raise psycopg.OperationalError(self.pg.get_error_message())
            if (result := self.pg.get_result()) is not None:
                if result.status == pq.ExecStatus.PIPELINE_SYNC:
                    return True
                self.results.append(result)
        return False

    def _answer(self, error: Exception | None = None) -> Exception | None:
        """Return the error that the exchange was answered with, if any."""
        exchange, self.exchange = self.exchange, None
        if exchange is None or exchange.answer.done():
            return None
        try:
            for result in () if error else self.results:
                if result.status == pq.ExecStatus.FATAL_ERROR:
                    error = error or psycopg.errors.error_from_result(result)
            if error:
                with self.database.wrap_database_errors:
                    raise error
            exchange.answer.set_result(list(map(self._decoded, exchange.statements, self.results)))
        except Exception as raised:
            exchange.answer.set_exception(raised)
            return raised
        return None

    def _decoded(self, statement: Sendable, result: Any) -> Any:
        if isinstance(statement, Call):
            return statement.read(from_json(result.get_value(0, 0)))
        if not result.ntuples:
            return []
        self.loader.set_pgresult(result)
        return statement.query.built.read(self.loader.load_rows(0, result.ntuples, tuple))


def _encoded(statement: Sendable) -> tuple[bytes, list[bytes | None]]:
    if isinstance(statement, Call):
        return _call_of(statement.function, len(statement.arguments)), list(map(json_of, statement.arguments))
    return statement.query.built.numbered.encode(), list(map(_as_text, statement.arguments))


@cache
def _call_of(function: str, count: int) -> bytes:
    return f"SELECT {function}({', '.join(f'${number + 1}' for number in range(count))})".encode()


def _as_text(value: object) -> bytes | None:
    match value:
        case None:
            return None
        case list():
            return f"{{{','.join(map(str, value))}}}".encode()
        case datetime():
            return value.isoformat().encode()
    return str(value).encode()
