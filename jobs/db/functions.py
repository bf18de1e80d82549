"""PostgreSQL functions: installing them, and calling them with JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, TypeVar

from django.contrib.auth import get_user_model
from django.db import connection, connections, migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from pydantic_core import from_json

from jobs.db.statements import Statement
from jobs.text.storable import json_of

T = TypeVar("T")

IS_POSTGRESQL = connection.vendor == "postgresql"


def install(package: str, name: str) -> migrations.RunPython:
    """Return a migration operation that runs an SQL file. Only released migrations have such files."""

    def run(_: object, editor: BaseDatabaseSchemaEditor) -> None:
        if editor.connection.vendor == "postgresql":
            editor.execute(_read(package, name, editor.connection), None)

    return migrations.RunPython(run, migrations.RunPython.noop)


def install_current(app_config: Any, using: str, **_: Any) -> None:
    """For `post_migrate`: replace the app's functions with those of its sql/functions.sql."""
    if (database := connections[using]).vendor == "postgresql":
        with transaction.atomic(using), database.cursor() as cursor:
            cursor.execute("SET LOCAL check_function_bodies = off")  # `migrate` may have stopped short
            cursor.execute(_read(app_config.name, "sql/functions.sql", database))


def _read(package: str, name: str, database: Any) -> str:
    sql, users = files(package).joinpath(name).read_text(), get_user_model()._meta
    for blank, value in {
        "$user_table": database.ops.quote_name(users.db_table),
        "$user_id_type": str(users.pk.rel_db_type(database)),
        "$user_id": database.ops.quote_name(str(users.pk.column)),
    }.items():
        sql = sql.replace(blank, value)
    return sql


def are_installed() -> bool:
    return IS_POSTGRESQL


@dataclass
class Call(Statement[T]):
    """One round trip. Outside a transaction, it also commits."""

    function: str
    arguments: tuple[object, ...]
    read: Callable[[Any], T]  # given its answer
    writes: bool = True

    def run(self) -> T:
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT {self.function}({', '.join(['%s'] * len(self.arguments))})::text",
                [json_of(each).decode() for each in self.arguments],
            )
            return self.read(from_json(cursor.fetchone()[0]))


def call(function: str, *arguments: object) -> Any:
    return Call(function, arguments, lambda answer: answer).run()
