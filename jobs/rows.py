"""The simplest statements, for the paths that every run takes, with their SQL worked out once.

The ORM builds its SQL anew each time, which costs several times as much as sending it. Here a condition is
only equality, None or a tuple of choices, on one table. Anything else, and any other path, uses the ORM.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

from jobs.statements import send

M = TypeVar("M", bound=models.Model)
Shape = tuple[tuple[str, str], ...]  # each field's name, and the SQL that follows it


class Plus(NamedTuple):
    """In `change`: add to the column, in which null counts as 0."""

    amount: Any


class Computed(NamedTuple):
    """In `insert`: SQL in place of a value."""

    sql: str
    params: Sequence[Any]


def find(model: type[M], **where: Any) -> list[M]:
    names = _columns(model)
    return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in values(model, names, **where)]


def first(model: type[M], **where: Any) -> M | None:
    return next(iter(find(model, **where)), None)


def get(model: type[M], **where: Any) -> M:
    if found := first(model, **where):
        return found
    raise model.DoesNotExist(f"No such {model._meta.verbose_name}.")  # type: ignore[attr-defined]


def values(model: type[models.Model], names: tuple[str, ...], **where: Any) -> list[Sequence[Any]]:
    shape, params = _conditions(model, where)
    db = connections[DEFAULT_DB_ALIAS]
    found: list[Any] = [
        list(row) for row in send(_select(model, names, shape), params, _is_by_key(model, shape)).rows
    ]
    for position, column, convert in _converters(model, names):
        for row in found:
            row[position] = convert(row[position], column, db)
    return found


def change(model: type[models.Model], where: Mapping[str, Any], **changes: Any) -> int:
    """Return the number of rows that matched."""
    shape, params = _conditions(model, where)
    sets = tuple((name, "+" if isinstance(value, Plus) else "") for name, value in changes.items())
    plain = {name: value.amount if isinstance(value, Plus) else value for name, value in changes.items()}
    return send(
        _update(model, sets, shape), [*_prepared(model, plain.items()), *params], _is_by_key(model, shape)
    ).matched


def insert(thing: M, **computed: Computed) -> M:
    """As `save` would, but with no signals. A key that the database makes, and `computed`, are read back."""
    model = type(thing)
    made = [model._meta.pk.attname] if model._meta.auto_field else []
    given = [
        (name, getattr(thing, name)) for name in _columns(model) if name not in computed and name not in made
    ]
    shape = (*((name, "%s") for name, _ in given), *((name, each.sql) for name, each in computed.items()))
    params = [*_prepared(model, given), *(param for each in computed.values() for param in each.params)]
    for row in send(_insert(model, shape, (*made, *computed)), params, one_plan=True).rows:
        for name, value in zip((*made, *computed), row, strict=True):
            setattr(thing, name, value)
    thing._state.adding, thing._state.db = False, DEFAULT_DB_ALIAS
    return thing


def insert_all(things: Sequence[M]) -> None:
    """In one statement. Keys that the database makes are not read back."""
    model = type(things[0])
    names = [
        name for name in _columns(model) if not (model._meta.auto_field and name == model._meta.pk.attname)
    ]
    marks = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(things))
    given = ((name, getattr(thing, name)) for thing in things for name in names)
    execute(
        f"INSERT INTO {model._meta.db_table} ({_listed(model, names)}) VALUES {marks}",
        _prepared(model, given),
    )


def execute(sql: str, params: Sequence[Any]) -> list[Sequence[Any]]:
    return send(sql, params).rows


def param(model: type[models.Model], name: str, value: object) -> Any:
    """A value as this field stores it, for `execute` and `Computed`."""
    return _prepared(model, [(name, value)])[0]


def _prepared(model: type[models.Model], pairs: Iterable[tuple[str, Any]]) -> list[Any]:
    db, fields = connections[DEFAULT_DB_ALIAS], _fields(model)
    return [
        value
        if value is None or (type(value) is str and fields[name].is_text)
        else fields[name].prepare(value, db)
        for name, value in pairs
    ]


def _is_by_key(model: type[models.Model], where: Shape) -> bool:
    return where[:1] == ((model._meta.pk.attname, "IN (%s)"),)


def _conditions(model: type[models.Model], where: Mapping[str, Any]) -> tuple[Shape, list[Any]]:
    shape, pairs = [], []
    for name, value in where.items():
        choices = () if value is None else value if isinstance(value, tuple) else (value,)
        marks = ", ".join(["%s"] * len(choices)) or "NULL"
        shape.append((name, "IS NULL" if value is None else f"IN ({marks})"))
        pairs += [(name, choice) for choice in choices]
    return tuple(shape), _prepared(model, pairs)


class _Field(NamedTuple):
    column: str
    is_text: bool
    prepare: Callable[[Any, Any], Any]


@lru_cache
def _fields(model: type[models.Model]) -> dict[str, _Field]:
    return {
        each.attname: _Field(
            f'"{each.column}"', isinstance(each, models.CharField | models.TextField), each.get_db_prep_save
        )
        for each in model._meta.concrete_fields
    }


@lru_cache
def _columns(model: type[models.Model]) -> tuple[str, ...]:
    return tuple(_fields(model))


@lru_cache
def _converters(model: type[models.Model], names: tuple[str, ...]) -> list[tuple[int, Any, Any]]:
    db: Any = connections[DEFAULT_DB_ALIAS]
    fields: dict[str, Any] = {each.attname: each for each in model._meta.concrete_fields}
    columns = [fields[name].get_col(model._meta.db_table) for name in names]
    return [
        (position, column, convert)
        for position, column in enumerate(columns)
        for convert in db.ops.get_db_converters(column) + column.get_db_converters(db)
    ]


@lru_cache(maxsize=1024)
def _select(model: type[models.Model], names: tuple[str, ...], where: Shape) -> str:
    return f"SELECT {_listed(model, names)} FROM {model._meta.db_table} WHERE {_where(model, where)}"


@lru_cache(maxsize=1024)
def _update(model: type[models.Model], changes: Shape, where: Shape) -> str:
    columns = [(_fields(model)[name].column, adds) for name, adds in changes]
    sets = [
        f"{column} = COALESCE({column}, 0) + %s" if adds else f"{column} = %s" for column, adds in columns
    ]
    return f"UPDATE {model._meta.db_table} SET {', '.join(sets)} WHERE {_where(model, where)}"


@lru_cache(maxsize=1024)
def _insert(model: type[models.Model], shape: Shape, returned: tuple[str, ...]) -> str:
    columns, marks = _listed(model, [name for name, _ in shape]), ", ".join(sql for _, sql in shape)
    returning = f" RETURNING {_listed(model, returned)}" if returned else ""
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks}){returning}"


def _listed(model: type[models.Model], names: Iterable[str]) -> str:
    return ", ".join(_fields(model)[name].column for name in names)


def _where(model: type[models.Model], shape: Shape) -> str:
    tests = [f"{_fields(model)[name].column} {test}" for name, test in shape]
    if _is_by_key(model, shape):  # or stale statistics may send PostgreSQL to another column's index
        tests[1:] = [f"({test}) IS TRUE" for test in tests[1:]]
    return " AND ".join(tests) or "1 = 1"
