"""PostgreSQL functions: installing them from a migration, and calling them with JSON."""

import json
from importlib.resources import files
from typing import Any

from django.db import connection, migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from pydantic_core import to_json


def install(package: str, name: str) -> migrations.RunPython:
    """A migration's operation that runs a file of the package. A released file never changes: add another."""

    def run(_: object, editor: BaseDatabaseSchemaEditor) -> None:
        if editor.connection.vendor == "postgresql":
            editor.execute(files(package).joinpath(name).read_text(), None)

    return migrations.RunPython(run, migrations.RunPython.noop)


def are_installed() -> bool:
    return connection.vendor == "postgresql"


def row_of(instance: models.Model) -> dict[str, Any]:
    """For a function that inserts it."""
    return {each.attname: getattr(instance, each.attname) for each in instance._meta.concrete_fields}


def call(function: str, *arguments: object) -> Any:
    """One round trip. Outside a transaction, it is also the commit."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {function}({', '.join(['%s'] * len(arguments))})::text",
            [to_json(each).decode() for each in arguments],
        )
        return json.loads(cursor.fetchone()[0])
