"""Making a backup of an installation, which may be running."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.db import connection
from django.utils import timezone

from jobs.conf import conf
from jobs.outcomes import Refused
from project.upkeep import archive, schema, sqlite

COPIES_KEPT = 3  # of those made before migrating


def backups_folder() -> Path:
    (folder := conf.home / "backups").mkdir(0o700, exist_ok=True)
    return folder


def engine() -> Any:
    """The module for this database. PostgreSQL's needs an extra."""
    return import_module(f"project.upkeep.{connection.vendor}")


@contextlib.contextmanager
def work_folder() -> Iterator[Path]:
    """A private folder on the data's own disk, with an empty `database/` in it."""
    with tempfile.TemporaryDirectory(prefix="unfinished-", dir=backups_folder()) as name:
        Path(name, archive.DATABASE).mkdir()
        yield Path(name)


def write(output: IO[bytes]) -> list[str]:
    """Return the files that had to be left out. The database is read first, so no file is older than it."""
    if not schema.applied():
        raise Refused("The database is empty, so there is nothing to back up.")
    with work_folder() as folder:
        facts = {"version": version("nightcrew"), "made_at": timezone.now(), "database": connection.vendor}
        manifest = archive.Manifest.model_validate(facts | engine().dump(folder / archive.DATABASE))
        return archive.write(output, manifest, folder / archive.DATABASE, conf.home)


def save(path: Path) -> list[str]:
    """Write a private file, which takes the place of an earlier backup only once it is whole."""
    path = path.resolve()
    if path.is_relative_to(conf.home) and not path.is_relative_to(backups_folder()):
        raise Refused(
            f"It would be a part of the next backup. Put it outside {conf.home}, or in its backups/."
        )
    if path.exists() and not (path.is_file() and (not path.stat().st_size or archive.is_archive(path))):
        raise Refused(f"{path} exists, and is not a backup. Choose another name.")
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as folder:
        (draft := Path(folder, path.name)).touch(0o600)
        with draft.open("wb") as file:
            skipped = write(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return skipped


def copy_before_migrating() -> Path | None:
    """Copy a SQLite database that is about to be migrated, and return where.

    It is named after the first migration to come, so a start that fails again and again pushes out no copy.
    """
    if connection.vendor != "sqlite" or not schema.applied() or not (pending := schema.pending()):
        return None
    with work_folder() as folder:
        sqlite.dump(folder)
        copy = (folder / sqlite.FILE).replace(backups_folder() / f"before-{pending[0]}.sqlite3")
    copies = sorted(backups_folder().glob("before-*.sqlite3"), key=lambda each: each.stat().st_mtime)
    for old in copies[:-COPIES_KEPT]:
        old.unlink()
    return copy
