"""It reads a request as a line of JSON, and answers with one. Before a change, it says that it is ready.

When its input is closed, by an abort, a timeout or the worker's death, it cancels at the server and exits.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from agents.isolation.limited import MEMORY_BYTES
from agents.services.sql._program import exports, tables
from agents.services.sql._program.database import Database, Failure, Login, Row

DATABASES = {"postgresql": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}

Answer = dict[str, Any]


class Session:
    def __init__(self, login: Login, folder: Path) -> None:
        self.login, self.folder = login, folder
        self.database: Database
        self.may_change = threading.Event()

    def serve(self, verb: str, arguments: dict[str, Any]) -> None:
        kind = resolve_name(f"{__package__}.{self.login.dialect}:{DATABASES[self.login.dialect]}")
        try:
            try:
                self.database = kind(self.login, self.folder)
                _say(getattr(self, verb)(**arguments))
            except kind.errors as error:
                raise kind.failure(error) from None
        except Failure as failure:
            _say({"failure": type(failure).__name__, "reason": str(failure)[:2000]})
        except MemoryError:
            _say({"failure": "Lost", "reason": f"It takes more than {MEMORY_BYTES // 2**30} GiB of memory."})

    def test(self) -> Answer:
        count = len(self.database.tables())
        return {"version": self.database.version, "tables": count, "is_powerful": self.database.is_powerful}

    def tables(self, words: list[str], room: int) -> Answer:
        return {"text": tables.describe(self.database.tables(), words, room)}

    def read(self, sql: str, most: int, longest: int) -> Answer:
        columns, rows = self.database.read(sql)
        return _result(columns, rows, most, longest)

    def save(self, sql: str, most: int, longest: int, format: str, into: int, most_bytes: int) -> Answer:
        columns, rows = self.database.read(sql)
        first = list(islice(rows, most + 1))
        with os.fdopen(into, "wb") as file:
            if format == "xlsx":
                count = exports.write_xlsx(columns, chain(first, rows), file, most_bytes, self.folder)
            else:
                count = exports.write_csv(columns, chain(first, rows), file, most_bytes)
        return _result(columns, first, most, longest) | {"status": f"{count:,} row{'s' * (count != 1)}"}

    def change(self, sql: str, most: int, longest: int) -> Answer:
        if self.database.is_powerful and not self.login.may_use_host:
            self.database.require_only_rows(sql)
        _say({"ready": True})
        self.may_change.wait()
        outcome = self.database.change(sql, most + 1)
        return _result(outcome.columns, outcome.rows, most, longest) | {"status": outcome.status}


def _result(columns: Sequence[str], rows: Iterable[Row], most: int, longest: int) -> Answer:
    def cut(value: Any) -> Any:
        return f"{value[:longest]}…" if isinstance(value, str) and len(value) > longest else value

    kept = [[cut(exports.plain(each)) for each in row] for row in islice(rows, most + 1)]
    return {"columns": columns, "rows": kept[:most], "has_more": len(kept) > most}


def _say(answer: Answer) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(answer), flush=True)


def main() -> None:
    with suppress(ValueError):  # macOS cannot limit memory
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    request = json.loads(sys.stdin.readline())
    session = Session(Login(**request["login"]), Path(tempfile.mkdtemp(prefix="nightcrew-sql-")))

    def serve() -> None:
        try:
            session.serve(request["verb"], request["arguments"])
        except Exception as error:
            _say({"failure": "Lost", "reason": f"{type(error).__name__}: {error}"[:2000]})

    serving = threading.Thread(target=serve, daemon=True)
    serving.start()
    try:
        for _ in sys.stdin:
            session.may_change.set()
        if hasattr(session, "database"):
            session.database.stop()
            serving.join(0.5)
    finally:
        shutil.rmtree(session.folder, ignore_errors=True)
        os._exit(0)  # the thread may be stuck in a driver
