"""PostgreSQL, through psycopg."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.types.json import JsonLoader
from psycopg.types.string import TextLoader

from agents.services.sql._program.database import (
    CANCEL_SECONDS,
    CHANGES_ROWS,
    CONNECT_SECONDS,
    FOR_THE_HOST,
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

BATCH = 200  # rows
TYPED = ("bool", "int2", "int4", "int8", "float4", "float8", "numeric")  # others stay the server's text
# libpq gives no code for a failure to connect.
PASSING = re.compile(
    "Connection refused|time(out|d out)|failed to resolve|unreachable|No route|closed the connection"
    "|database system is|too many|connection slots"
)
# PostgreSQL marks as volatile every function that may have an effect. These are marked, and have none.
HARMLESS = re.compile(
    r"random\w*|array_(sample|shuffle)|gen_random_\w+|uuid(v\d|_generate_\w+)|clock_timestamp|timeofday"
    r"|current_query|pg_(\w+_size|sleep|is_in_recovery|partition_\w+|blocking_pids|(last|current)_(wal|xact)_\w+)"
)
RUN_TEXT = ["connectby", "crosstab", "crosstab2", "crosstab3", "crosstab4", "xpath_table"]  # as a query

# Its tables give Nightcrew's database away under any name of the host, behind a pooler, and as a replica.
ABOUT = """
SELECT (SELECT count(DISTINCT relname) = 2 FROM pg_class WHERE relname IN ('jobs_run', 'jobs_service')),
       current_setting('is_superuser') = 'on',
       EXISTS (SELECT FROM pg_roles WHERE pg_has_role(oid, 'MEMBER') AND (rolsuper OR rolname IN
               ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')))
"""
# With the last, the server stops by itself if this program is killed. Some systems refuse that setting.
SETTINGS = """
SELECT set_config('statement_timeout', %s, true), set_config('DateStyle', 'ISO', true),
       set_config('idle_in_transaction_session_timeout', %s, true),
       CASE WHEN current_setting('client_connection_check_interval', true) IS NOT NULL AND version() ~ 'linux'
            THEN set_config('client_connection_check_interval', '1s', true) END
"""
# "$user" in the path would mean the new role. Row security would hide rows from it without a word.
AS_READER = """
SELECT set_config('search_path', (SELECT coalesce(string_agg(quote_ident(name), ','), '')
                                  FROM unnest(current_schemas(false)) name), true),
       set_config('row_security', 'off', true), set_config('role', 'pg_read_all_data', true)
"""
ACTING = """
SELECT proname FROM pg_proc JOIN pg_language language ON language.oid = prolang
WHERE proname = ANY(%s::name[]) AND NOT lanpltrusted AND (provolatile = 'v' OR proname = ANY(%s::name[]))
  AND 'internal'::regtype <> ALL(proargtypes)
"""
TABLES = """
SELECT t.oid::regclass::text, relkind IN ('v', 'm'), reltuples, obj_description(t.oid, 'pg_class'),
  (SELECT json_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
            (SELECT '(' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) || ')'
             FROM pg_enum WHERE enumtypid = atttypid),
            '/* ' || col_description(t.oid, attnum) || ' */') ORDER BY attnum)
   FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped
     AND has_column_privilege(t.oid, attnum, 'SELECT')),
  (SELECT json_agg(pg_get_constraintdef(oid) ORDER BY contype DESC, conname)
   FROM pg_constraint WHERE conrelid = t.oid AND contype IN ('p', 'f'))
FROM pg_class t JOIN pg_namespace space ON space.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
  AND nspname !~ '^(pg_|information_schema$)'
  AND has_schema_privilege(space.oid, 'USAGE') AND has_any_column_privilege(t.oid, 'SELECT')
"""


class MomentLoader(TextLoader):
    """Python has no date for `infinity` or a year BC, so those stay text."""

    def load(self, data: Buffer) -> Any:
        text = str(data, "ascii")
        try:
            return (date if len(text) == 10 else datetime).fromisoformat(text)
        except ValueError:
            return text


class PostgreSQL(Database):
    errors = psycopg.Error

    def __init__(self, login: Login, folder: Path) -> None:
        self.login, self.connection = login, _connect(login, folder)
        adapters = self.connection.adapters
        for each in adapters.types:
            adapters.register_loader(each.array_oid, TextLoader)
            if each.name not in TYPED:
                is_moment = each.name in ("date", "timestamp", "timestamptz")
                adapters.register_loader(each.oid, MomentLoader if is_moment else TextLoader)
        self.version = f"PostgreSQL {self.connection.info.server_version // 10000}"
        [(is_own, self.is_superuser, self.is_powerful)] = self.connection.execute(ABOUT)
        self.connection.rollback()
        if is_own and not login.may_use_host:
            raise Refused(f"This is Nightcrew's own database, which needs {FOR_THE_HOST}.")

    def tables(self) -> list[Table]:
        self._begin(read_only=True)
        self.connection.execute("SET LOCAL jit = off")
        cursor = self.connection.cursor()
        cursor.adapters.register_loader("json", JsonLoader)
        return [
            Table(name, note_on(is_view, rows, comment), [*(columns or []), *(keys or [])])
            for name, is_view, rows, comment, columns, keys in cursor.execute(TABLES)
        ]

    def read(self, sql: str) -> tuple[list[str], Iterator[Row]]:
        self._begin(read_only=True)
        self._refuse_acting_functions(sql)
        if self.is_superuser:
            if self.connection.info.server_version < 140000:
                raise Refused(
                    "Before PostgreSQL 14, a superuser cannot be kept to reading. Use another login."
                )
            self.connection.execute(AS_READER)
        # The server declares a cursor only for a single SELECT. It would run one without parallel workers.
        with self.connection.cursor("query") as declared:
            try:
                columns = [each.name for each in declared.execute(sql.encode()).description or []]
            except (psycopg.errors.SyntaxError, psycopg.errors.FeatureNotSupported) as error:
                raise Refused(f"{self.failure(error)}\n{ONLY_SELECT}") from None
        return columns, self.connection.cursor().stream(sql.encode(), size=BATCH)

    def require_only_rows(self, sql: str) -> None:
        of_catalogs = [
            word for word in _words(sql) if word.startswith("pg_") and not HARMLESS.fullmatch(word)
        ]
        if of_catalogs or not CHANGES_ROWS.match(sql):
            raise Refused(ONLY_ROWS)
        self._refuse_acting_functions(sql, but=("nextval", "currval", "gen_salt"))
        self.connection.rollback()

    def change(self, sql: str, most: int) -> Outcome:
        self._begin(read_only=False)
        with self.connection.pipeline():  # in which the server takes one statement only
            cursor = self.connection.execute(sql.encode())
        status, columns = cursor.statusmessage or "", [each.name for each in cursor.description or []]
        if cursor.rowcount >= 0:
            status = f"{status.split()[0]}, {cursor.rowcount:,} row{'s' * (cursor.rowcount != 1)}"
        rows = cursor.fetchmany(most) if columns else []
        self.connection.commit()
        return Outcome(status, columns, rows)

    @staticmethod
    def failure(error: psycopg.Error) -> Failure:
        said = error.diag
        text = "\n".join(filter(None, [said.message_primary, said.message_detail, said.message_hint]))
        if isinstance(error, psycopg.errors.InsufficientPrivilege) and "row-level" in text:
            text += "\nA superuser's queries run as pg_read_all_data. Use a login that is no superuser."
        return Refused(text) if said.severity_nonlocalized == "ERROR" else Lost(text or str(error))

    def stop(self) -> None:
        if self.connection.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
            with suppress(psycopg.Error):
                self.connection.cancel_safe(timeout=CANCEL_SECONDS)

    def _begin(self, read_only: bool) -> None:
        """Every setting ends with the transaction, since a pooler hands the session on."""
        self.connection.read_only = read_only
        self.connection.execute(SETTINGS, [f"{self.login.seconds}s"] * 2)

    def _refuse_acting_functions(self, sql: str, but: tuple[str, ...] = ()) -> None:
        """A read-only transaction lets a function change the role, end a session or write a file.

        Every word is looked up, even in strings and comments, so no parser has to agree with the server.
        """
        if 'u&"' in sql.lower():
            raise Refused('Write names plainly, without U&"…".')
        words = [word for word in _words(sql) if not HARMLESS.fullmatch(word) and word not in but]
        refuse_calls([name for (name,) in self.connection.execute(ACTING, [words, RUN_TEXT])])


def _words(sql: str) -> set[str]:
    return set(re.findall("[a-z_][a-z0-9_]*", sql.lower()))


def _connect(login: Login, folder: Path) -> psycopg.Connection[Any]:
    authority = folder / "ca.pem"
    authority.write_text(login.ca_certificate)
    tls = {"sslmode": login.tls, "sslrootcert": str(authority) if login.ca_certificate else "system"}
    options: dict[str, Any] = {"sslmode": "disable"} if login.tls == "off" else tls
    try:
        return psycopg.connect(
            host=login.host,
            port=login.port,
            dbname=login.database,
            user=login.user,
            password=login.password,
            # None of the host's own ways to log in: ~/.pgpass, a client certificate, a Kerberos ticket.
            passfile=str(folder / "none"),
            sslcertmode="disable",
            gssencmode="disable",
            require_auth="!gss,!sspi",
            connect_timeout=CONNECT_SECONDS,
            application_name="Nightcrew",
            client_encoding="utf8",
            prepare_threshold=None,
            **options,
        )
    except psycopg.Error as error:
        reason = " ".join(str(error).partition("\n")[0].rpartition("failed: ")[2].split())
        kind = Unreachable if PASSING.search(reason) else Refused
        raise kind(f"Cannot connect to {login.host}:{login.port}: {reason}") from None
