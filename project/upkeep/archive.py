"""A backup's file: a gzipped tar of `manifest.json`, `database/` and `data/`.

Agents' commands fill the workspaces, even while they are read, so neither direction follows their links.
"""

import contextlib
import gzip
import io
import os
import shutil
import stat
import tarfile
import tempfile
import zlib
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from jobs.outcomes import Refused

FORMAT = 1
MANIFEST, DATABASE, DATA = "manifest.json", "database", "data"
# What the data folder has that is backed up another way, can be fetched again, or is only of use now.
LEFT_OUT = (
    *("backups", "broker", "drafts", "mirrors", "scratch", "lost+found", "spare-worker.log"),
    *("*.lock", "nightcrew.sqlite3*", "tmp????????"),
)
LINKS_FROM = 4  # the depth of data/workspaces/ID/NAME. Nightcrew would follow a link above that
MAX_DEPTH, MAX_PATH_BYTES = 200, 3000  # so that what is written can be unpacked
MAX_MANIFEST_BYTES = 10_000_000
DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)


class Table(BaseModel):
    columns: list[str]
    sequences: dict[str, int]  # the last value given out, by column


class Manifest(BaseModel):
    format: int = FORMAT
    version: str
    made_at: AwareDatetime
    database: Literal["sqlite", "postgresql"]
    # Only for PostgreSQL. SQLite's file describes itself.
    migrations: list[tuple[str, str]] = []
    tables: dict[str, Table] = {}


def is_left_out(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in LEFT_OUT)


def write(output: IO[bytes], manifest: Manifest, database: Path, home: Path) -> list[str]:
    """Write the archive, and return what could not be put in it, with the reasons."""
    with (
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=output) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        writer, text = _Writer(tar, spool=database.parent), manifest.model_dump_json(indent=2).encode()
        writer.add(_private(MANIFEST, manifest), io.BytesIO(text))
        for path in sorted(database.iterdir()):
            with path.open("rb") as file:
                writer.add(_private(f"{DATABASE}/{path.name}", manifest), file)
        for path in sorted(home.iterdir()):
            if not is_left_out(path.name):  # an operator may have linked one of these to another disk
                writer.add_entry(str(path.resolve()), None, PurePosixPath(DATA, path.name))
    return writer.skipped


def _private(name: str, manifest: Manifest) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.mode, member.mtime = 0o600, int(manifest.made_at.timestamp())
    return member


class _Writer:
    def __init__(self, tar: tarfile.TarFile, spool: Path) -> None:
        self.tar, self.spool = tar, spool
        self.skipped: list[str] = []

    def add(self, member: tarfile.TarInfo, content: IO[bytes] | None = None) -> None:
        if content:
            member.size = content.seek(0, os.SEEK_END)
            content.seek(0)
        self.tar.addfile(member, content)
        self.tar.members.clear()  # type: ignore[attr-defined]  # it would keep a record of each

    def add_entry(self, name: str, folder: int | None, path: PurePosixPath) -> None:
        """Sockets and pipes are passed over, as is whatever has been deleted since it was listed."""
        if len(path.parts) > MAX_DEPTH or len(os.fsencode(path)) > MAX_PATH_BYTES:
            return self._skip(path, "its path is too long")
        member = tarfile.TarInfo(str(path))
        try:
            facts = os.lstat(name, dir_fd=folder)
            if stat.S_ISLNK(facts.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(name, dir_fd=folder)
            elif stat.S_ISDIR(facts.st_mode) or stat.S_ISREG(facts.st_mode):
                opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            else:
                return None
        except FileNotFoundError:
            return None
        except OSError as error:
            return self._skip(path, error.strerror)
        member.mode, member.mtime = facts.st_mode & 0o777, int(facts.st_mtime)
        if member.issym():
            return self.add(member) if len(path.parts) >= LINKS_FROM else self._skip(path, "it is a link")
        try:
            return self._add_opened(member, opened)
        finally:
            os.close(opened)

    def _add_opened(self, member: tarfile.TarInfo, opened: int) -> None:
        if stat.S_ISDIR(mode := os.fstat(opened).st_mode):
            member.type = tarfile.DIRTYPE
            self.add(member)
            for name in sorted(os.listdir(opened)):
                self.add_entry(name, opened, PurePosixPath(member.name, name))
        elif stat.S_ISREG(mode):
            # A tar gives each file's size first, and this one may be growing or shrinking.
            with (
                open(opened, "rb", closefd=False) as file,
                tempfile.SpooledTemporaryFile(10_000_000, dir=self.spool) as copy,  # type: ignore[call-overload]
            ):
                shutil.copyfileobj(file, copy)
                self.add(member, copy)

    def _skip(self, path: PurePosixPath, reason: str | None) -> None:
        self.skipped.append(f"{str(path.relative_to(DATA))[:200]}: {reason}")


def is_archive(path: Path) -> bool:
    with contextlib.suppress(*DAMAGE), tarfile.open(path, "r|gz") as tar:
        return (first := tar.next()) is not None and first.name == MANIFEST
    return False


def unpack(source: IO[bytes], folder: Path) -> Manifest:
    """Unpack the whole archive into an empty folder, or refuse one that is damaged or reaches outside it."""
    try:
        with (
            gzip.GzipFile(fileobj=source, mode="rb") as packed,
            tarfile.open(fileobj=packed, mode="r|") as tar,
        ):
            manifest, links = _read_manifest(tar), []
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]
                path = folder / _checked_path(member)
                if member.issym():
                    links.append((path, member.linkname))
                else:
                    _extract(tar, member, path)
            while packed.read(1_000_000):  # the checksum comes last
                pass
        # Their folders first and the links last, so that nothing is written through a link.
        for path, _ in links:
            path.parent.mkdir(parents=True, exist_ok=True)
        for path, target in links:
            path.symlink_to(target)
    except (*DAMAGE, FileExistsError, NotADirectoryError, ValueError, OverflowError) as error:
        raise Refused(f"The file is damaged, or is not a Nightcrew backup ({error}).") from None
    return manifest


def _read_manifest(tar: tarfile.TarFile) -> Manifest:
    first = tar.next()
    if not (first and first.name == MANIFEST and first.isreg() and first.size <= MAX_MANIFEST_BYTES):
        raise tarfile.ReadError(f"it does not begin with {MANIFEST}")
    try:
        manifest = Manifest.model_validate_json(_content(tar, first).read())
    except ValidationError:
        raise tarfile.ReadError(f"its {MANIFEST} cannot be read") from None
    if manifest.format != FORMAT:
        raise Refused(
            f"The backup is from Nightcrew {manifest.version}. Restore it with that, or a later one."
        )
    return manifest


def _checked_path(member: tarfile.TarInfo) -> PurePosixPath:
    parts = (path := PurePosixPath(member.name)).parts
    is_inside = 2 <= len(parts) <= MAX_DEPTH and ".." not in parts
    if is_inside and parts[0] == DATABASE and len(parts) == 2 and member.isreg():
        return path
    is_ordinary = member.isreg() or member.isdir() or (member.issym() and len(parts) >= LINKS_FROM)
    if is_inside and parts[0] == DATA and not is_left_out(parts[1]) and is_ordinary:
        return path
    raise Refused(f"The file holds {member.name[:200]!r}, which no Nightcrew backup does.")


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    """A file gets no owner and no special bit from the archive. Keys and the database are private."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if member.isdir():
        path.mkdir(member.mode & 0o755 | 0o700)
        return
    if member.size > (free := shutil.disk_usage(path.parent).free):
        raise Refused(f"{member.name[:200]!r} needs {member.size:,} bytes, and the disk has {free:,} free.")
    is_private = len(PurePosixPath(member.name).parts) == 2
    path.touch(0o600, exist_ok=False)
    with path.open("wb") as file:
        shutil.copyfileobj(_content(tar, member), file)
    path.chmod(0o600 if is_private else member.mode & 0o755 | 0o400)
    os.utime(path, (member.mtime, member.mtime))


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    return tar.extractfile(member) or io.BytesIO()
