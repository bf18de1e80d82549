"""Inserts and updates as plain data, for a commit to carry or for storing many rows cheaply."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model
from django.db.models.base import ModelState

from jobs.text.storable import json_of

M = TypeVar("M", bound=Model)
Row = dict[str, Any]  # by the fields' `attname`


@dataclass(frozen=True)
class Rows:
    """Rows of one table, which all have the same columns."""

    model: type[Model]
    rows: Sequence[Row]
    is_update: bool = False
    on_conflict: tuple[str, ...] | None = None  # the columns to set in a row that is there. None is an error

    def as_json(self) -> dict[str, Any]:
        return {"sql": self._sql("postgresql"), "rows": self._by_column()}

    def store(self) -> None:
        if not self.rows:
            return
        database = connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            if database.vendor == "postgresql":
                cursor.execute(
                    self._sql("postgresql").replace("$1", "%s"), [json_of(self._by_column()).decode()]
                )
            else:
                cursor.executemany(self._sql(database.vendor), self._values(database))

    def store_one(self) -> Any:
        """Insert the only row, and return its primary key."""
        database = connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            cursor.execute(
                f'{self._sql("")} RETURNING "{self.model._meta.pk.column}"', self._values(database)[0]
            )
            return cursor.fetchone()[0]

    def _by_column(self) -> Sequence[Row]:
        return [by_column(self.model, row) for row in self.rows] if _renamed(self.model) else self.rows

    def _values(self, database: Any) -> list[list[Any]]:
        fields = [_fields(self.model)[name] for name in self.rows[0]]
        return [[each.get_db_prep_save(row[each.attname], database) for each in fields] for row in self.rows]

    def _sql(self, vendor: str) -> str:
        return _sql(vendor, self.model, tuple(self.rows[0]), self.is_update, self.on_conflict)


def inserts(
    model: type[Model], instances: Sequence[Model], on_conflict: tuple[str, ...] | None = None
) -> Rows:
    """The instances get no ids from it, and no signal is sent."""
    key, rows = model._meta.pk.attname, list(map(row_of, instances))
    for row in rows:
        if row[key] is None:
            del row[key]
    return Rows(model, rows, on_conflict=on_conflict)


def updates(model: type[Model], changes: dict[Any, Row]) -> Rows:
    """`changes` has the new values, by primary key."""
    key = model._meta.pk.attname
    return Rows(model, [columns | {key: pk} for pk, columns in changes.items()], is_update=True)


def add_to(model: type[Model], keys: Iterable[Any], **amounts: float | Decimal) -> None:
    """Add the amounts to these rows' columns, in which null counts as 0. It locks them in key order."""
    database, key = connections[DEFAULT_DB_ALIAS], model._meta.pk
    sums = ", ".join(f'"{name}" = COALESCE("{name}", 0) + %s' for name in amounts)
    values = [[*amounts.values(), key.get_db_prep_value(each, database)] for each in sorted(keys)]
    with database.cursor() as cursor:
        cursor.executemany(f'UPDATE "{model._meta.db_table}" SET {sums} WHERE "{key.column}" = %s', values)


def new(model: type[M], **values: Any) -> M:
    """`model(**values)`, at a tenth of the cost. Relations are given by their ids, and no signal is sent."""
    constants, makers = _defaults(model)
    instance = bare(model, constants)
    vars(instance).update({name: make() for name, make in makers}, **values)
    return instance


def bare(model: type[M], values: Iterable[tuple[str, Any]] | Row) -> M:
    """An instance that holds only these values."""
    instance = model.__new__(model)
    vars(instance).update(values, _state=ModelState())
    return instance


@cache
def _defaults(model: type[Model]) -> tuple[Row, list[tuple[str, Callable[[], Any]]]]:
    fields = _fields(model)
    defaults = {name: each.default for name, each in fields.items() if each.has_default()}
    makers = {name: each for name, each in defaults.items() if callable(each)}
    constants = {name: each.get_default() for name, each in fields.items() if name not in makers}
    return constants, list(makers.items())


def row_of(instance: Model) -> Row:
    names = _fields(type(instance))
    return dict(zip(names, map(vars(instance).__getitem__, names), strict=True))


def by_column(model: type[Model], row: Row) -> Row:
    """The row as PostgreSQL reads it from JSON. A few fields are not named as their columns are."""
    columns = _renamed(model)
    return {columns.get(name, name): value for name, value in row.items()}


@cache
def _renamed(model: type[Model]) -> dict[str, str]:
    return {name: each.db_column for name, each in _fields(model).items() if each.db_column}


@cache
def _fields(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {each.attname: each for each in model._meta.concrete_fields}


@cache
def _sql(
    vendor: str,
    model: type[Model],
    names: tuple[str, ...],
    is_update: bool,
    on_conflict: tuple[str, ...] | None,
) -> str:
    """PostgreSQL can take all the rows as JSON, in $1. Otherwise it is for one row, with its key last."""

    def quoted(names: Sequence[str]) -> list[str]:
        return [f'"{_fields(model)[name].column}"' for name in names]

    table, key, columns = f'"{model._meta.db_table}"', f'"{model._meta.pk.column}"', quoted(names)
    given = f"jsonb_populate_recordset(NULL::{table}, $1::jsonb) AS given" if vendor == "postgresql" else ""
    if is_update and given:
        changes = ", ".join(f"{each} = given.{each}" for each in columns[:-1])
        return f"UPDATE {table} SET {changes} FROM {given} WHERE {table}.{key} = given.{key}"
    if is_update:
        return f"UPDATE {table} SET {', '.join(f'{each} = %s' for each in columns[:-1])} WHERE {key} = %s"
    listed = ", ".join(columns)
    values = f"SELECT {listed} FROM {given}" if given else f"VALUES ({', '.join(['%s'] * len(columns))})"
    if on_conflict is None:
        return f"INSERT INTO {table} ({listed}) {values}"
    changes = ", ".join(f"{each} = excluded.{each}" for each in quoted(on_conflict))
    action = f"UPDATE SET {changes}" if changes else "NOTHING"
    return f"INSERT INTO {table} ({listed}) {values} ON CONFLICT ({key}) DO {action}"
