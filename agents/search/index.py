"""The index of a workspace: one SQLite file beside it, with each file's passages.

It is never changed in place. A writer changes a copy and renames that, so nobody needs a lock, which a shared
volume may lack. Each version says which files it was made from, so rival writers can only lose work.
"""

import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from agents import fulltext
from agents.search.passages import Passage
from jobs.files.workspace import Entry, FileError, Workspace

FILE = "1.sqlite3"  # a new number has every index made again
DRAFTS_KEPT = 3600  # seconds, after which its writer has died
SCHEMA = """
    CREATE TABLE about AS SELECT '' AS version, 0 AS passages;
    CREATE TABLE files (path TEXT PRIMARY KEY, stamp, digest, is_settled, problem) WITHOUT ROWID;
    CREATE TABLE passages (id INTEGER PRIMARY KEY, path TEXT, page, line, offset, length, text);
    CREATE INDEX of_file ON passages (path);
    CREATE INDEX with_problems ON files (path) WHERE problem != '';
"""
PASSAGE = "page, line, offset, length, text"


class File(NamedTuple):
    path: str
    stamp: str
    digest: str
    is_settled: bool  # it was read so long after its last change that another change would alter the stamp
    problem: str  # why some or all of it could not be read


class Change(NamedTuple):
    file: File
    passages: Sequence[Passage] | None  # None keeps those that it has


class Candidate(NamedTuple):
    path: str
    stamp: str
    passage: Passage
    tokens: fulltext.Tokens


def stamp_of(entry: Entry) -> str:
    return f"{entry.size} {entry.modified_at.timestamp()}"


@dataclass(frozen=True)
class Index:
    workspace: Workspace

    @property
    def path(self) -> Path:
        return self.workspace.index_folder / FILE

    @contextmanager
    def reading(self) -> Iterator["Reading"]:
        """An index that is missing reads as empty. One that is damaged is dropped, to be made again."""
        try:
            with closing(self._connect()) as database:
                yield Reading(database)
        except sqlite3.DatabaseError as error:
            self._drop_if_damaged(error)
            raise FileError(f"The index could not be read ({error}). Try again.") from None

    def _connect(self) -> sqlite3.Connection:
        with suppress(sqlite3.DatabaseError):
            database = sqlite3.connect(f"{self.path.as_uri()}?mode=ro&immutable=1", uri=True)
            try:
                database.execute("SELECT * FROM about")
            except sqlite3.DatabaseError as error:
                database.close()
                self._drop_if_damaged(error)
            else:
                return database
        _create(database := sqlite3.connect(":memory:"))
        return database

    def _drop_if_damaged(self, error: sqlite3.DatabaseError) -> None:
        if not isinstance(error, sqlite3.OperationalError):  # which a passing fault of the disk gives
            self.path.unlink(missing_ok=True)

    def files(self) -> dict[str, File]:
        with self.reading() as reading:
            return {row[0]: File(*row) for row in reading.database.execute("SELECT * FROM files")}

    def version(self) -> str:
        """The version of its collection that it has all of, if any."""
        with self.reading() as reading:
            return str(reading.database.execute("SELECT version FROM about").fetchone()[0])

    def stamp_now(self, path: str) -> str:
        """The stamp that the file has on the disk, or "" if it is gone."""
        with suppress(FileError), self.workspace.view(path) as content:
            modified = min(max(os.fstat(content.descriptor).st_mtime, 0), 2**33)  # as a listing gives it
            return stamp_of(Entry(path, len(content), datetime.fromtimestamp(modified, UTC)))
        return ""

    def passages(self, path: str) -> list[Passage]:
        """None, if the file has changed since it was indexed."""
        asking = f"SELECT {PASSAGE} FROM passages JOIN files USING (path) WHERE path = ? AND stamp = ?"
        with self.reading() as reading:
            rows = reading.database.execute(f"{asking} ORDER BY id", [path, self.stamp_now(path)])
            return [Passage(*row) for row in rows]

    def forget(self, path: str) -> None:
        """Drop a deleted file, or a folder's files, without waiting for the next search."""
        if gone := [each for each in self.files() if f"{each}/".startswith(f"{path}/")]:
            self.update([], gone)

    def update(self, changes: Sequence[Change], gone: Collection[str] = (), version: str = "") -> None:
        draft = self.path.with_name(f"{uuid.uuid4().hex}.draft")
        try:
            self._prepare(draft)
            with closing(sqlite3.connect(f"{draft.as_uri()}?nolock=1", uri=True)) as database:
                database.executescript(
                    "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"
                )
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    _create(database)
                _apply(database, changes, gone, version)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(self.path)
        except (OSError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.DatabaseError):
                self._drop_if_damaged(error)
            raise FileError(f"The index could not be written: {getattr(error, 'strerror', error)}.") from None
        finally:
            draft.unlink(missing_ok=True)
            if not self.workspace.root.exists():  # it may have been erased meanwhile
                shutil.rmtree(self.path.parent, ignore_errors=True)

    def _prepare(self, draft: Path) -> None:
        draft.parent.mkdir(0o700, parents=True, exist_ok=True)
        for old in [*draft.parent.glob("*.draft"), *draft.parent.glob("*.sqlite3")]:
            with suppress(FileNotFoundError):
                if old != self.path and time.time() - old.stat().st_mtime > DRAFTS_KEPT:
                    old.unlink()
        with suppress(FileNotFoundError):
            shutil.copyfile(self.path, draft)


def _create(database: sqlite3.Connection) -> None:
    database.executescript(SCHEMA)
    fulltext.fill(database, [])


def _apply(
    database: sqlite3.Connection, changes: Sequence[Change], gone: Iterable[str], version: str
) -> None:
    known = "SELECT 1 FROM files WHERE path = ? AND digest = ?"
    # A rival may have published an index that lacks the passages which a change means to keep.
    changes = [
        each
        for each in changes
        if each.passages is not None or database.execute(known, (each.file.path, each.file.digest)).fetchone()
    ]
    paths = [[path] for path in (*gone, *(each.file.path for each in changes if each.passages is not None))]
    database.executemany("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", paths)
    has_lost = database.executemany("DELETE FROM passages WHERE path = ?", paths).rowcount > 0
    database.executemany("DELETE FROM files WHERE path = ?", paths)
    database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", [each.file for each in changes])
    ids = count(database.execute("SELECT coalesce(max(id), 0) + 1 FROM passages").fetchone()[0])
    rows = [(next(ids), each.file.path, *passage) for each in changes for passage in each.passages or ()]
    database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    fulltext.add(database, ((id, (os.path.splitext(path)[0], str(text))) for id, path, *_, text in rows))  # noqa: PTH122
    if has_lost:  # or the words of a deleted file would stay in the index's pages
        database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.execute("UPDATE about SET version = ?, passages = (SELECT count(*) FROM passages)", [version])
    database.commit()


@dataclass(frozen=True)
class Reading:
    """One version of an index, which stays as it is while it is open."""

    database: sqlite3.Connection

    @property
    def size(self) -> int:
        return int(self.database.execute("SELECT passages FROM about").fetchone()[0])

    def problems(self) -> dict[str, str]:
        return dict(self.database.execute("SELECT path, problem FROM files WHERE problem != ''"))

    def matching(self, match: str, under: str, most: int) -> Iterator[Candidate]:
        """The best passages for an expression, in files whose paths begin with `under`."""
        inside = "AND +rowid IN (SELECT id FROM passages WHERE substr(path, 1, length(:under)) = :under)"
        ranked = f"SELECT rowid FROM words(:match) WHERE 1 {inside if under else ''}"
        ranked += " ORDER BY bm25(words, 2, 1), rowid LIMIT :most"
        ids = self.database.execute(ranked, {"match": match, "under": under, "most": most}).fetchall()
        return (self._candidate(id) for (id,) in ids)

    def containing(self, text: str, under: str, most: int) -> Iterator[Candidate]:
        """For a phrase with no words, such as "=>"."""
        asking = "SELECT id FROM passages WHERE instr(text, ?) AND instr(path, ?) = 1 LIMIT ?"
        return (
            self._candidate(id) for (id,) in self.database.execute(asking, (text, under, most)).fetchall()
        )

    def _candidate(self, id: int) -> Candidate:
        path, stamp, title, body, *passage = self.database.execute(
            f"SELECT path, stamp, title, body, {PASSAGE} FROM passages JOIN files USING (path) "
            "JOIN words ON words.rowid = id WHERE id = ?",
            [id],
        ).fetchone()
        return Candidate(path, stamp, Passage(*passage), (title.split(), body.split()))
