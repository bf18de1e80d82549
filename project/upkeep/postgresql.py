"""Backing up and restoring PostgreSQL, by COPY.

It needs no pg_dump of the server's version. A backup holds rows and no SQL: migrations make the tables.
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.db import DataError, IntegrityError, connection, transaction
from psycopg import sql

from jobs.outcomes import Refused
from project.upkeep import schema
from project.upkeep.archive import Manifest, Table

HISTORY = "django_migrations"
PREFIXES = ("agents_", "auth_", "django_", "jobs_", "project_")


def dump(folder: Path) -> dict[str, Any]:
    """Write a file for each table, all as of one moment, and return what the manifest says of them."""
    with transaction.atomic(), connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        tables = {name: _describe(cursor, name) for name in _tables() - {HISTORY}}
        for name, table in tables.items():
            with cursor.copy(_copy(name, table, "TO STDOUT")) as rows, (folder / name).open("wb") as file:
                file.writelines(rows)
        return {"migrations": schema.applied(), "tables": tables}


@contextlib.contextmanager
def loaded(folder: Path, manifest: Manifest | None) -> Iterator[None]:
    """Replace Nightcrew's tables with the backup's, migrated, in a transaction that ends with the block."""
    assert manifest
    schema.require_known(manifest.migrations)
    with transaction.atomic(), connection.cursor() as cursor:
        _drop_all(cursor)
        schema.migrate_to(manifest.migrations)
        try:
            _fill(cursor, folder, manifest.tables)
        except (DataError, IntegrityError) as error:
            raise Refused(f"The database in the file is damaged ({error}).") from None
        schema.migrate()
        yield
        cursor.execute(sql.SQL("ANALYZE {}").format(_listed(_tables())))


def _is_ours(name: str) -> bool:
    """Another program's tables and functions may be in the same database."""
    return name.startswith(PREFIXES)


def _tables() -> set[str]:
    return set(filter(_is_ours, connection.introspection.table_names()))


def _describe(cursor: Any, name: str) -> Table:
    cursor.execute(
        "SELECT attname, pg_sequence_last_value(pg_get_serial_sequence(%s, attname)) FROM pg_attribute "
        "WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY 1",
        [connection.ops.quote_name(name)] * 2,
    )
    columns = dict(cursor.fetchall())
    return Table(columns=[*columns], sequences={column: last for column, last in columns.items() if last})


def _drop_all(cursor: Any) -> None:
    if tables := _tables():
        cursor.execute(sql.SQL("DROP TABLE {}").format(_listed(tables)))
    cursor.execute(
        "SELECT proname, oid::regprocedure::text FROM pg_proc "
        "WHERE pronamespace = current_schema()::regnamespace"
    )
    if functions := [signature for name, signature in cursor.fetchall() if _is_ours(name)]:
        cursor.execute(f"DROP FUNCTION {', '.join(functions)}")


def _fill(cursor: Any, folder: Path, tables: dict[str, Table]) -> None:
    names = _tables() - {HISTORY}
    for name in sorted(names):
        columns = _describe(cursor, name).columns
        if name not in tables or tables[name].columns != columns or not (folder / name).is_file():
            raise DataError(f"it lacks the table {name}, as its migrations made it")
    connection.check_constraints()
    cursor.execute(sql.SQL("TRUNCATE {}").format(_listed(names)))  # some migrations add rows
    for name in names:
        with (
            connection.wrap_database_errors,
            cursor.copy(_copy(name, tables[name], "FROM STDIN")) as rows,
            (folder / name).open("rb") as file,
        ):
            shutil.copyfileobj(file, rows)
        for column, last in tables[name].sequences.items():
            values = [connection.ops.quote_name(name), column, last]
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", values)
    connection.check_constraints()


def _copy(name: str, table: Table, direction: str) -> sql.Composed:
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(name), _listed(table.columns), sql.SQL(direction))


def _listed(names: Any) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, names))
