"""SQLite, through Python's own module."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from agents.services.sql._program.database import (
    FOR_THE_HOST,
    ONLY_SELECT,
    Database,
    Failure,
    Login,
    Outcome,
    Refused,
    Row,
    Table,
    Unreachable,
    note_on,
)

# These only look. Full-text tables ask for the last two.
PRAGMAS = ("table_info", "table_xinfo", "foreign_key_list", "index_list", "data_version", "page_size")
ACTING = ("load_extension", "fts3_tokenizer")

TABLES = r"""
SELECT name, type = 'view' FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
COLUMNS = "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
KEYS = """
SELECT group_concat("from", ', '), "table", group_concat("to", ', ')
FROM pragma_foreign_key_list(?) GROUP BY id
"""


class SQLite(Database):
    errors = sqlite3.Error
    version = f"SQLite {sqlite3.sqlite_version}"

    def __init__(self, login: Login, folder: Path) -> None:
        if not login.may_use_host:
            raise Refused(f"A SQLite database is a file of the host's, which needs {FOR_THE_HOST}.")
        self.path = Path(login.database)
        if not self.path.is_file():
            raise Refused(f"There is no file {self.path}.")
        self.connection = self._open("ro")

    def tables(self) -> list[Table]:
        return [
            Table(_quoted(name), note_on(is_view, None, None), self._parts_of(name))
            for name, is_view in self.connection.execute(TABLES).fetchall()
        ]

    def read(self, sql: str) -> tuple[list[str], Iterator[Row]]:
        cursor = self.connection.execute(sql)
        if not cursor.description:
            raise Refused(ONLY_SELECT)
        return [each[0] for each in cursor.description], cursor

    def change(self, sql: str, most: int) -> Outcome:
        self.connection = self._open("rw")
        with self.connection:  # it rolls back on an error, since a reader cannot clear a journal that is left
            self.connection.execute("BEGIN IMMEDIATE")
            with closing(self.connection.execute(sql)) as cursor:
                columns, rows = [each[0] for each in cursor.description or []], list(islice(cursor, most))
            [(count,)] = self.connection.execute("SELECT changes()")
        return Outcome(f"{count:,} row{'s' * (count != 1)}", columns, rows)

    @staticmethod
    def failure(error: sqlite3.Error) -> Failure:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_AUTH:
            return Refused("ATTACH, VACUUM and PRAGMA are not allowed.")
        return (Unreachable if code == sqlite3.SQLITE_BUSY else Refused)(error)

    def stop(self) -> None:
        self.connection.interrupt()

    def _open(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?mode={mode}"
        connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.execute("PRAGMA foreign_keys = ON" if mode == "rw" else "PRAGMA query_only = ON")
        connection.set_authorizer(_authorize)
        return connection

    def _parts_of(self, table: str) -> list[str]:
        try:
            columns = self.connection.execute(COLUMNS, [table]).fetchall()
        except sqlite3.OperationalError:  # a broken view, or a table of a module that is not loaded
            return []
        key = ", ".join(name for name, _, place in sorted(columns, key=lambda each: each[2]) if place)
        return [
            *(f"{_quoted(name)} {type}".strip() for name, type, _ in columns),
            *([f"PRIMARY KEY ({key})"] if key else []),
            *(
                f"FOREIGN KEY ({own}) REFERENCES {other}{f'({theirs})' if theirs else ''}"
                for own, other, theirs in self.connection.execute(KEYS, [table])
            ),
        ]


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """A read-only connection could still attach another file, and VACUUM INTO writes one in that way."""
    is_denied = (
        action == sqlite3.SQLITE_ATTACH
        or (action == sqlite3.SQLITE_PRAGMA and (first or "").lower() not in PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in ACTING)
    )
    return sqlite3.SQLITE_DENY if is_denied else sqlite3.SQLITE_OK


def _quoted(name: str) -> str:
    return name if name.isidentifier() else '"{}"'.format(name.replace('"', '""'))
