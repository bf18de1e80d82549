"""What each dialect does for the program."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

CONNECT_SECONDS, CANCEL_SECONDS = 10, 3
ONLY_SELECT = "A query must be one SELECT, which only reads."
FOR_THE_HOST = "the permission jobs.run_on_host"
# Comments of the kinds that all dialects read alike, and then a statement that changes rows.
CHANGES_ROWS = re.compile(r"(?:\s|--[ ][^\r\n]*\n)*(?:INSERT|UPDATE|DELETE|REPLACE|MERGE|WITH)\b", re.I)
ONLY_ROWS = (
    "This login can reach its server's files and programs, so it is only given INSERT, UPDATE and DELETE "
    f"on your own tables. Anything else needs {FOR_THE_HOST}, or a login with fewer rights."
)

Row = Sequence[Any]


class Failure(Exception):
    """The call failed, perhaps after a part of its work."""


class Refused(Failure):
    """Nothing was changed."""


class Unreachable(Refused):
    """Nothing was changed, and a later try may work."""


class Lost(Failure):
    """The connection broke, so nobody knows what was changed."""


@dataclass(frozen=True, kw_only=True)
class Login:
    dialect: str
    database: str
    host: str
    port: int
    user: str
    password: str
    tls: str  # verify-full, verify-ca or off
    ca_certificate: str
    seconds: int  # after which the server gives up by itself
    may_use_host: bool


@dataclass
class Table:
    name: str  # as a query must write it
    note: str = ""
    parts: list[str] = field(default_factory=list)  # its columns and keys


@dataclass(frozen=True)
class Outcome:
    status: str
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()


class Database:
    errors: ClassVar[type[Exception]]  # the driver's
    version: str
    is_powerful = False  # the login can reach its server's files or programs

    def __init__(self, login: Login, folder: Path) -> None:
        """Connect. The folder is empty, and is deleted afterwards."""

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def read(self, sql: str) -> tuple[list[str], Iterator[Row]]:
        """Start a query that cannot change anything. Return its columns' names, and its rows as they come."""
        raise NotImplementedError

    def require_only_rows(self, sql: str) -> None:
        """Refuse a statement that could use a powerful login for more than changing rows."""
        raise NotImplementedError

    def change(self, sql: str, most: int) -> Outcome:
        """Run one statement and commit it. `most` limits the rows that are returned."""
        raise NotImplementedError

    @staticmethod
    def failure(error: Any) -> Failure:
        """Say what one of the driver's errors means."""
        raise NotImplementedError

    def stop(self) -> None:
        """End the session, and whatever the server is doing for it. Another thread calls this."""
        raise NotImplementedError


def note_on(is_view: bool, rows: float | None, comment: str | None) -> str:
    size = f"about {rows:,.0f} rows" if rows and rows > 0 else ""
    return "; ".join(filter(None, ["view" if is_view else size, comment]))


def refuse_calls(names: Sequence[str]) -> None:
    if names:
        raise Refused(f"It may not name {', '.join(sorted(set(names)))}, which can act outside the tables.")
