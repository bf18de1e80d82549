"""Putting an installation back as a backup has it. Nothing changes until all of that has been checked."""

import contextlib
import io
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, connection
from django.utils import timezone

from jobs.conf import conf
from jobs.db.secrets import reseal
from jobs.outcomes import Refused
from project.upkeep import archive, backup, sqlite
from project.upkeep.processes import all_stopped
from project.upkeep.release import hold

KEY_FILE = "secret-key"
OWN_FOLDERS = ("logs", "results", "workspaces")  # emptied even if the backup has none
NAMES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


class Restored(NamedTuple):
    backed_up_at: datetime | None
    replaced: Path | None  # where what was there before has been kept
    unreadable: list[str]  # the secrets that no key opens


def restore(source: io.BufferedReader, replace: bool = False, without_secrets: bool = False) -> Restored:
    """`source` is an archive, or a SQLite file alone, which leaves the data folder as it is."""
    with all_stopped():
        if (has_data := _has_data()) and not replace:
            raise Refused("This installation has data. Add --replace, which keeps a backup of it first.")
        for left in backup.backups_folder().glob("unfinished-*"):  # by a process that was killed
            shutil.rmtree(left, ignore_errors=True)
        with backup.work_folder() as folder:
            manifest = _unpack(source, folder)
            replaced = _keep_present_data() if has_data else None
            backed_up_at, data = manifest.made_at if manifest else None, folder / archive.DATA
            old_files = replaced if replaced and replaced.is_dir() else folder / "old"
            with _deleted_if_refused(replaced), backup.engine().loaded(folder / archive.DATABASE, manifest):
                unreadable = _reseal(data / KEY_FILE, without_secrets)
                hold(backed_up_at)
                if manifest:
                    _move_in(data, old_files)
    return Restored(backed_up_at, replaced, unreadable)


@contextlib.contextmanager
def _deleted_if_refused(kept: Path | None) -> Iterator[None]:
    """A refusal has changed nothing. After any other failure, the copy may be needed."""
    try:
        yield
    except Refused:
        if kept and kept.is_dir():
            shutil.rmtree(kept)
        elif kept:
            kept.unlink()
        raise


def _has_data() -> bool:
    if any(any(conf.home.glob(f"{name}/*")) for name in OWN_FOLDERS):
        return True
    try:
        return User._meta.db_table in connection.introspection.table_names() and User.objects.exists()
    except DatabaseError:
        if connection.vendor != "sqlite":
            raise
        return True  # a damaged file


def _unpack(source: io.BufferedReader, folder: Path) -> archive.Manifest | None:
    if source.peek().startswith(sqlite.HEADER):
        _require_database("sqlite")
        (copy := folder / archive.DATABASE / sqlite.FILE).touch(0o600)
        with copy.open("wb") as file:
            shutil.copyfileobj(source, file)
        return None
    manifest = archive.unpack(source, folder)
    _require_database(manifest.database)
    return manifest


def _require_database(vendor: str) -> None:
    if vendor != connection.vendor:
        advice = "Unset" if vendor == "sqlite" else "Set"
        raise Refused(
            f"The backup is of {NAMES[vendor]}, and this installation uses {NAMES[connection.vendor]}. "
            f"{advice} DATABASE_URL."
        )


def _keep_present_data() -> Path:
    """Return a backup or, if the database is empty or too damaged for one, a folder for the old files."""
    path = backup.backups_folder() / f"replaced-{timezone.now():%Y%m%d-%H%M%S}"
    try:
        backup.save(whole := path.with_suffix(".tar.gz"))
        return whole
    except (Refused, DatabaseError) as error:
        if isinstance(error, DatabaseError) and connection.vendor != "sqlite":
            raise
    path.mkdir(0o700)
    for file in sqlite.files() if connection.vendor == "sqlite" else ():
        shutil.copy(file, path)
    return path


def _reseal(key_file: Path, without_secrets: bool) -> list[str]:
    """The installation keeps its own key, which its other machines have too."""
    if key_file.is_file():
        settings.SECRET_KEY_FALLBACKS.append(key_file.read_text(errors="replace").strip())
        key_file.unlink()
    _, unreadable = reseal()
    if unreadable and not without_secrets:
        raise Refused(
            f"No key opens these secrets in the backup: {', '.join(unreadable[:10])}. "
            "Put the key that it was made under in NIGHTCREW_OLD_SECRET_KEYS, "
            "or add --without-secrets and enter them again."
        )
    return unreadable


def _move_in(data: Path, old: Path) -> None:
    """A folder's contents are replaced and not the folder, since that may be a link or a mount."""
    for name in OWN_FOLDERS:
        (data / name).mkdir(0o700, parents=True, exist_ok=True)
    for new in data.iterdir():
        place = conf.home / new.name
        if not new.is_dir():
            new.replace(place)
            continue
        place.mkdir(0o700, exist_ok=True)
        (old / new.name).mkdir(parents=True)
        for source, target in ((place, old / new.name), (new, place)):
            for each in list(source.iterdir()):
                shutil.move(each, target / each.name)
