"""Telling a temporary database outage from an error that a retry would only repeat."""

import errno
import sqlite3

from django.db import DatabaseError, InterfaceError, InternalError, OperationalError

LIMIT_EXCEEDED = "54"
READ_ONLY, IDLE_IN_TRANSACTION, DISK_FULL = "25006", "25P03", "53100"
# SQLite's driver raises OperationalError for these, but also for a mistake such as "no such table".
SQLITE_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}


class Overloaded(OperationalError):
    """All of this process's connections have stayed in use for as long as a caller queues for one."""


def is_outage(error: BaseException) -> bool:
    """Whether the fault lies with the database's present state, so that the same work can succeed later."""
    state = getattr(error.__cause__, "sqlstate", None) or ""
    if isinstance(error, OperationalError | InterfaceError):
        code = _sqlite_code(error.__cause__)
        return code in SQLITE_OUTAGES if code else not state.startswith(LIMIT_EXCEEDED)
    if isinstance(error, InternalError) and not state:
        # Behind PgBouncer, the news that the server has died can come as a second answer to COMMIT.
        return "results from command" in str(error)
    return isinstance(error, DatabaseError) and state in (READ_ONLY, IDLE_IN_TRANSACTION)


def is_disk_full(error: BaseException) -> bool:
    """Whether a write to a file or to the database failed for lack of space, here or in the error's cause."""
    return (
        (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT))
        or _sqlite_code(error) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == DISK_FULL
        or (error.__cause__ is not None and is_disk_full(error.__cause__))
    )


def _sqlite_code(error: BaseException | None) -> int:
    """The primary code, which is the low byte of the extended one. 0 if the error is not SQLite's."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
