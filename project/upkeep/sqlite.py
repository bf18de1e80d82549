"""Backing up and restoring SQLite, whose copy is a whole database file."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.db import DatabaseError, connection

from jobs.outcomes import Refused
from project.upkeep import schema
from project.upkeep.archive import Manifest

FILE = "nightcrew.sqlite3"
HEADER = b"SQLite format 3\0"


def files() -> list[Path]:
    """The database's file, and those of its log that exist."""
    paths = [Path(f"{connection.settings_dict['NAME']}{suffix}") for suffix in ("", "-wal", "-shm")]
    return [each for each in paths if each.exists()]


def dump(folder: Path) -> dict[str, Any]:
    """Copy the database as of one moment. Others may write meanwhile."""
    (folder / FILE).touch(0o600)
    connection.ensure_connection()
    with connection.wrap_database_errors, contextlib.closing(sqlite3.connect(folder / FILE)) as copy:
        connection.connection.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # so that it is one file, even while someone reads it
        if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"It is damaged: {verdict}")
    return {}


@contextlib.contextmanager
def loaded(folder: Path, manifest: Manifest | None) -> Iterator[None]:
    """Point Django at the copy, migrated. Once the block has succeeded, the copy replaces the database."""
    own = Path(connection.settings_dict["NAME"])
    connection.close()
    connection.settings_dict["NAME"] = folder / FILE
    try:
        _require_intact()
        schema.require_known(schema.applied())
        schema.migrate()
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = own
    for log in set(files()) - {own}:  # SQLite would play it into the new file
        log.unlink()
    (folder / FILE).replace(own)


def _require_intact() -> None:
    try:
        with connection.cursor() as cursor:
            verdict = cursor.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise Refused(f"The database in the file is damaged ({verdict}).")
