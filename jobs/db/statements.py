"""Statements that cost a worker little. Each is plain data, which any thread can run or the loop can send.

The ORM takes several times as long to build a query as the database takes to answer it. So a query that
every run makes is written with the ORM as usual, and `@prepared` builds it once.
"""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Expression, JSONField, Model, QuerySet
from pydantic_core import from_json

from jobs.db.rows import bare

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Statement(Generic[T_co]):
    writes = False

    def run(self) -> T_co:
        """Run it on this thread's connection, within any transaction that is open."""
        raise NotImplementedError


@dataclass
class Local(Statement[T]):
    """Python that stands in for a PostgreSQL function on another database."""

    function: Callable[[], T]
    writes: bool = True

    def run(self) -> T:
        return self.function()


class Parameter(Expression):
    """Stands for an argument while the ORM builds a query."""

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Among(Expression):
    """For `__in`, with an argument that is a list of UUIDs of any length."""

    def __init__(self, ids: Parameter) -> None:
        super().__init__()
        self.ids = ids

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "(SELECT value FROM json_each(%s))", (self.ids,)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "(SELECT unnest(%s::uuid[]))", (self.ids,)


class Prepared(Generic[T]):
    """A query that is built on first use, which must be outside the event loop."""

    def __init__(self, build: Callable[..., QuerySet[Any, T]]) -> None:
        self.build = build

    def __call__(self, *arguments: object) -> "Select[T]":
        return Select(self, arguments)

    @property
    def is_built(self) -> bool:
        return "built" in vars(self)

    @cached_property
    def built(self) -> "Built":
        count = len(inspect.signature(self.build).parameters)
        return Built(self.build(*map(Parameter, range(count))))


prepared = Prepared


class Built:
    """A query's SQL, and how its rows become what the queryset would give: instances, or tuples."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        self.database = database = connections[DEFAULT_DB_ALIAS]
        compiler: Any = queryset.query.get_compiler(connection=database)
        self.sql, self.parameters = compiler.as_sql()
        columns = [each[0] for each in compiler.select]
        self.converters = [
            (index, convert, column)
            for index, column in enumerate(columns)
            for convert in _converters(column, database)
        ]
        self.model = queryset.model if queryset.query.default_cols else None
        self.names = _names(compiler) if self.model else []
        self.is_plain = bool(self.model and _is_plain(self.model))
        self.numbered = self._numbered() if database.vendor == "postgresql" else ""

    def _numbered(self) -> str:
        """The SQL as PostgreSQL itself takes it, with $1 for the first argument."""
        quote = self.database.ops.compose_sql  # type: ignore[attr-defined]
        parts = (f"${p.index + 1}" if isinstance(p, Parameter) else quote("%s", [p]) for p in self.parameters)
        return str(self.sql % tuple(parts))

    def read(self, rows: Sequence[Sequence[Any]]) -> list[Any]:
        found: list[Any] = []
        for row in map(list, rows):
            for index, convert, column in self.converters:
                row[index] = convert(row[index], column, self.database)
            found.append(self._instance(self.model, row) if self.model else tuple(row))
        return found

    def _instance(self, model: type[Model], row: list[Any]) -> Model:
        if not self.is_plain:
            return model.from_db(DEFAULT_DB_ALIAS, self.names, row)
        instance = bare(model, zip(self.names, row, strict=True))
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
        return instance


def _converters(column: Any, database: Any) -> list[Callable[..., Any]]:
    if type(getattr(column, "target", None)) is JSONField:  # whose own converter is several times slower
        return [_loaded]
    return [*database.ops.get_db_converters(column), *column.get_db_converters(database)]


def _loaded(value: object, column: Any, database: Any) -> object:
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError:  # it is nested more deeply than this parser goes
        return column.target.from_db_value(value, column, database)


def _names(compiler: Any) -> list[str]:
    return [alias or column.target.attname for column, _, alias in compiler.select]


def _is_plain(model: type[Model]) -> bool:
    """Whether an instance is no more than its values: the model is ours, and adds nothing to loading."""
    return model._meta.app_label in ("jobs", "agents") and "from_db" not in vars(model)


@dataclass
class Select(Statement[list[T]]):
    query: Prepared[T]
    arguments: Sequence[object]

    def run(self) -> list[T]:
        built = self.query.built
        values: list[Any] = [
            _for_driver(self.arguments[each.index], built.database) if isinstance(each, Parameter) else each
            for each in built.parameters
        ]
        with connection.cursor() as cursor:
            cursor.execute(built.sql, values)
            return built.read(cursor.fetchall())


def _for_driver(value: object, database: Any) -> object:
    if database.vendor == "postgresql":
        return list(map(str, value)) if isinstance(value, list) else value
    match value:
        case UUID():
            return value.hex
        case datetime():
            return database.ops.adapt_datetimefield_value(value)
        case list():
            return json.dumps([str(each).replace("-", "") for each in value])
    return value
