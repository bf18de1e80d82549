"""MySQL and MariaDB, through PyMySQL."""

import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pymysql
from pymysql.constants import CR, ER, FIELD_TYPE
from pymysql.converters import conversions
from pymysql.cursors import SSCursor

from agents.services.sql._program.database import (
    CANCEL_SECONDS,
    CHANGES_ROWS,
    CONNECT_SECONDS,
    ONLY_ROWS,
    ONLY_SELECT,
    Database,
    Failure,
    Login,
    Lost,
    Outcome,
    Refused,
    Row,
    Table,
    Unreachable,
    note_on,
    refuse_calls,
)

CONVERSIONS = {kind: convert for kind, convert in conversions.items() if kind != FIELD_TYPE.TIME}
BROKEN = (CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST, ER.SERVER_SHUTDOWN, 1927)  # MariaDB's "was killed"
PASSING = (*BROKEN, CR.CR_CONN_HOST_ERROR, ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS)
# What a read-only transaction does not stop: the server's functions, and its usual plugins'.
ACTING = re.compile(
    r"(?<![a-z_]{2})(?:load_file|get_lock|sys_exec|sys_eval|spider_\w+(?:sql|tables)"
    r"|(?:group_replication|asynchronous_connection_failover|keyring_key|audit_log_filter)_\w+(?=\W*\())\b"
)
POWERS = re.compile(r"GRANT .*\b(ALL PRIVILEGES|FILE|SUPER|SYSTEM_VARIABLES_ADMIN)\b.* ON \*\.\* ")
ENDING = re.compile(r";(?:\s|(?:-- |#)[^\n'\"`]*+)*+\Z")

TABLES = """
SELECT table_name, table_type = 'VIEW', table_rows, table_comment
FROM information_schema.tables WHERE table_schema = DATABASE()
"""
COLUMNS = """
SELECT table_name, column_name, column_type, column_comment
FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position
"""
KEYS = """
SELECT table_name, GROUP_CONCAT(column_name ORDER BY ordinal_position SEPARATOR ', '), referenced_table_name,
       GROUP_CONCAT(referenced_column_name ORDER BY ordinal_position SEPARATOR ', ')
FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
GROUP BY table_name, constraint_name, referenced_table_name ORDER BY referenced_table_name
"""


class MySQL(Database):
    errors = pymysql.Error

    def __init__(self, login: Login, folder: Path) -> None:
        self.login, self.connection, self.is_busy = login, _connect(login, CONNECT_SECONDS), False
        [(version, self.session)] = self._all("SELECT VERSION(), CONNECTION_ID()")
        is_maria = "MariaDB" in version
        self.version = f"{'MariaDB' if is_maria else 'MySQL'} {version.partition('-')[0]}"
        self.is_powerful = any(POWERS.match(grant) for (grant,) in self._all("SHOW GRANTS"))
        if is_maria:
            self._all("SET max_statement_time = %s", login.seconds)
        else:
            self._all("SET max_execution_time = %s", login.seconds * 1000)

    def tables(self) -> list[Table]:
        found = {
            name: Table(_quoted(name), note_on(is_view, rows, "" if is_view else comment))
            for name, is_view, rows, comment in self._all(TABLES)
        }
        parts = [
            (table, f"{_quoted(name)} {type}{f' /* {comment} */' if comment else ''}")
            for table, name, type, comment in self._all(COLUMNS)
        ] + [
            (table, f"FOREIGN KEY ({own}) REFERENCES {other}({theirs})" if other else f"PRIMARY KEY ({own})")
            for table, own, other, theirs in self._all(KEYS)
        ]
        for table, part in parts:
            if table in found:
                found[table].parts.append(part)
        return list(found.values())

    def read(self, sql: str) -> tuple[list[str], Iterator[Row]]:
        refuse_calls(ACTING.findall(sql.lower()))
        self._all("SET SESSION TRANSACTION READ ONLY")
        self._all("START TRANSACTION READ ONLY")
        # What the server can parse both alone and as a subquery is a SELECT with no INTO OUTFILE.
        sql = ENDING.sub("", sql)
        self._all("PREPARE alone FROM %s", sql)
        try:
            self._all("PREPARE nested FROM %s", f"SELECT EXISTS (\n{sql}\n)")
        except pymysql.Error:
            raise Refused(ONLY_SELECT) from None
        self.cursor = self.connection.cursor(SSCursor)  # it would read all its rows if it were dropped
        self.is_busy = True
        self.cursor.execute(sql)
        return [each[0] for each in self.cursor.description], self._rows()

    def require_only_rows(self, sql: str) -> None:
        if not CHANGES_ROWS.match(sql) or re.search(r"outfile|dumpfile|\bmysql`?\s*(\.|/\*)", sql, re.I):
            raise Refused(ONLY_ROWS)
        refuse_calls(ACTING.findall(sql.lower()))

    def change(self, sql: str, most: int) -> Outcome:
        cursor, self.is_busy = self.connection.cursor(), True
        try:
            count = cursor.execute(sql)
        except pymysql.Error as error:
            failure = self.failure(error)
            if isinstance(failure, Refused) and not self._is_undone(sql, error):
                raise Failure(f"{failure}\nA part of it may have taken effect.") from None
            raise failure from None
        columns, rows = [each[0] for each in cursor.description or []], cursor.fetchmany(most)
        self.connection.commit()
        self.is_busy = False
        return Outcome(f"{count:,} row{'s' * (count != 1)}", columns, rows)

    @staticmethod
    def failure(error: pymysql.Error) -> Failure:
        is_broken = isinstance(error, pymysql.InterfaceError) or error.args[0] in BROKEN
        return (Lost if is_broken else Refused)(error.args[-1])

    def stop(self) -> None:
        with suppress(pymysql.Error, Failure):
            if self.is_busy:
                with _connect(self.login, CANCEL_SECONDS) as other:
                    other.cursor().execute("KILL %s", [self.session])
            else:
                self.connection.close()

    def _rows(self) -> Iterator[Row]:
        yield from self.cursor.fetchall_unbuffered()
        self.is_busy = False

    def _is_undone(self, sql: str, error: pymysql.Error) -> bool:
        """DDL and procedures commit as they go, and the server warns of a table that it cannot roll back."""
        self.connection.rollback()
        codes = [code for _, code, _ in self._all("SHOW WARNINGS")]
        was_whole = CHANGES_ROWS.match(sql) and ER.WARNING_NOT_COMPLETE_ROLLBACK not in codes
        return bool(was_whole) or error.args[0] == ER.PARSE_ERROR

    def _all(self, sql: str, *values: Any) -> tuple[Any, ...]:
        cursor = self.connection.cursor()
        cursor.execute(sql, values or None)
        return tuple(cursor.fetchall())


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name.replace('`', '``')}`"


def _connect(login: Login, seconds: int) -> "pymysql.Connection[Any]":
    """PyMySQL reads no option file, sends no local file and allows no second statement, unless asked to."""
    context = None
    if login.tls != "off":
        context = ssl.create_default_context(cadata=login.ca_certificate or None)
        context.check_hostname = login.tls == "verify-full"
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which the certificates that MySQL makes fail
    try:
        return pymysql.connect(
            host=login.host,
            port=login.port,
            database=login.database,
            user=login.user,
            password=login.password.encode(),
            ssl=context,
            ssl_disabled=context is None,
            conv=CONVERSIONS,
            connect_timeout=seconds,
            program_name="Nightcrew",
        )
    except pymysql.Error as error:
        cause = getattr(error, "original_exception", None)
        is_passing = error.args[0] in PASSING and not isinstance(cause, ssl.SSLError)
        problem = f"Cannot connect to {login.host}:{login.port}: {cause or error.args[-1]}"
        raise (Unreachable if is_passing else Refused)(problem) from None
