"""A folder that agents and their commands share. No path or link leads out of it.

A command may swap a folder for a link at any moment, so files are reached from the root one step at a time,
by descriptor, and never by a path that the system would follow.
"""

import errno
import io
import os
import shutil
import stat
import time
import uuid
from bisect import bisect_left
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Protocol, Self

from jobs.conf import conf
from jobs.db.outages import is_disk_full

MOUNT_POINT = "/workspace"  # where the sandbox shows it
MAX_FILE_BYTES = 100_000_000  # of one that is uploaded, or read by a tool
MAX_DEPTH = 100
BLOCK = 4096  # each entry counts as at least this, which also limits their number
CLOCK_STEP = 2  # seconds: the coarsest that file systems keep times in
FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class FileError(Exception):
    """A file operation failed. The message uses the caller's path, never a path on the server."""


class NoSuchFile(FileError):
    pass


class TooLarge(FileError):
    pass


class DiskFull(FileError):
    pass


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    modified_at: datetime


@dataclass
class FileView:
    """An open file that is sliced like bytes. Only the slices are read. Use it in a `with` block."""

    descriptor: int
    size: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice, /) -> bytes:
        start, stop, _ = part.indices(self.size)
        return os.pread(self.descriptor, max(stop - start, 0), start)

    @cached_property
    def file(self) -> BinaryIO:
        return os.fdopen(self.descriptor, "rb", closefd=False)


@lru_cache(maxsize=1)
def _folder_in(home: Path) -> Path:
    return home / "workspaces"


@lru_cache(maxsize=1024)
def _root_of(folder: Path, id: uuid.UUID) -> Path:
    return folder / str(id)


@dataclass(frozen=True)
class Workspace:
    id: uuid.UUID

    @property
    def folder(self) -> Path:
        """Where all workspaces are."""
        return _folder_in(conf.home)

    @cached_property
    def root(self) -> Path:
        return _root_of(self.folder, self.id)

    @property
    def index_folder(self) -> Path:
        """For what is derived from the files. It is beside them, where no command reaches it."""
        return self.root.with_suffix(".index")

    def made(self) -> Path:
        self.root.mkdir(parents=True, exist_ok=True)
        self.root.chmod(0o700)  # a command may have shut itself out
        return self.root

    def real_path(self, path: str, follow: bool = True) -> str:
        """The path from the root, with no links or dots in it."""
        try:
            return "/".join(self._resolve(path, follow))
        except OSError as error:
            raise _file_error(path, error) from None

    def open(self, path: str) -> BinaryIO:
        return os.fdopen(self._open(path)[0], "rb")

    def _open(self, path: str) -> tuple[int, int]:
        """Return the file's descriptor and its size."""
        with self._parent_of(path) as (folder, name):
            descriptor = os.open(name, FILE, dir_fd=folder)
        if not stat.S_ISREG((facts := os.fstat(descriptor)).st_mode):
            os.close(descriptor)
            raise FileError(f"{path} is a folder, or the like, and not a file.")
        return descriptor, facts.st_size

    def view(self, path: str) -> FileView:
        descriptor, size = self._open(path)
        if size > MAX_FILE_BYTES:
            os.close(descriptor)
            raise TooLarge(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB.")
        return FileView(descriptor, size)

    def read(self, path: str) -> bytes:
        with self.view(path) as content:
            return content[:]

    def write(self, path: str, content: bytes | Readable, *, if_room: bool = True) -> bool:
        """Write the file atomically, and return whether it is new.

        `if_room` enforces the workspace's size limit, which means walking the whole workspace.
        """
        draft = f".{uuid.uuid4().hex}.draft"
        with self._parent_of(path, make=True) as (folder, name):
            old = _stat(name, folder)
            used = self.size() - (_weight(old) if old else 0) if if_room else 0
            source = io.BytesIO(content) if isinstance(content, bytes) else content
            try:
                with os.fdopen(os.open(draft, NEW_FILE, 0o644, dir_fd=folder), "wb") as file:
                    _copy(source, file, path, room=conf.workspace_bytes - used)
                    if old:
                        os.fchmod(file.fileno(), old.st_mode & 0o777)
                os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
        return old is None

    def reserve(self, path: str) -> bool:
        """Create an empty file, atomically. Return False if the name is taken."""
        with self._parent_of(path, make=True, follow=False) as (folder, name):
            try:
                os.close(os.open(name, NEW_FILE, 0o644, dir_fd=folder))
            except FileExistsError:
                return False
        return True

    def remove(self, path: str) -> None:
        """Remove a file, a link, or a folder and its contents."""
        with self._parent_of(path, follow=False) as (folder, name):
            if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                shutil.rmtree(name, dir_fd=folder)
            else:
                os.unlink(name, dir_fd=folder)

    def files(self, after: str = "", limit: int | None = None) -> list[Entry]:
        """List the files whose paths sort after `after`, reading only the folders that are needed."""
        with closing(_files(str(self.root), None, "", after)) as found:
            return list(islice(found, limit))

    def size(self) -> int:
        return sum(_weight(facts) for _, facts in self._walk())

    def copy_to(self, other: "Workspace") -> None:
        """Copy everything over what is there, keeping links as links. A FileError names what fails."""
        if self.root.exists():
            with _copying("The workspace"), _opened(self.made()) as source, _opened(other.made()) as target:
                _copy_folder(source, target, "")

    def copy_path_to(self, other: "Workspace", path: str) -> None:
        """Copy one file or folder over what is there. If the path is a link, copy what it leads to."""
        with self._parent_of(path) as (source, name), other._parent_of(path, True, False) as (target, copy):
            _copy_entry(name, source, copy, target, path.rstrip("/"))

    def delete(self) -> None:
        """Delete the workspace, first making writable any read-only folders that commands have left."""
        with suppress(OSError):
            self.root.chmod(0o700)
        for path, facts in self._walk():
            if stat.S_ISDIR(facts.st_mode):
                with suppress(OSError, NotImplementedError):
                    os.chmod(self.root / path, 0o700, follow_symlinks=False)  # noqa: PTH101
        with suppress(RecursionError):
            shutil.rmtree(self.root, ignore_errors=True)
        shutil.rmtree(self.index_folder, ignore_errors=True)

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        return _entries(str(self.root), None, "")

    @contextmanager
    def _parent_of(self, path: str, make: bool = False, follow: bool = True) -> Iterator[tuple[int, str]]:
        try:
            *steps, name = self._resolve(path, follow)
            folder = os.open(self.made() if make else self.root, FOLDER & ~os.O_NOFOLLOW)
            try:
                for step in steps:
                    if make:
                        with suppress(FileExistsError):
                            os.mkdir(step, dir_fd=folder)
                    folder, outer = os.open(step, FOLDER, dir_fd=folder), folder
                    os.close(outer)
                yield folder, name
            finally:
                os.close(folder)
        except FileNotFoundError:
            raise NoSuchFile(f"There is no file {path} in the workspace.") from None
        except OSError as error:
            raise _file_error(path, error) from None

    def _resolve(self, path: str, follow: bool, hops: int = 8) -> list[str]:
        """Return the path's components from the root. Links are resolved here, and must stay inside."""
        if self._is_direct(steps := path.split("/")):
            return steps
        root = os.path.realpath(self.root)
        asked = os.path.join(root, path.removeprefix(f"{MOUNT_POINT}/"))  # noqa: PTH118
        folder, name = os.path.split(asked.rstrip("/"))
        if "\0" in path or (not follow and name in (".", "..")):
            raise FileError(f"{path!r} is not the name of a file.")
        real = os.path.realpath(asked) if follow else f"{os.path.realpath(folder)}/{name}"
        if real.startswith(f"{MOUNT_POINT}/") and not real.startswith(f"{root}/") and hops:
            return self._resolve(real, follow, hops - 1)  # a link that was made in the sandbox
        if real == root:
            raise FileError("Give the path of a file in the workspace.")
        if not real.startswith(f"{root}/"):
            raise FileError(f"{path} leads out of the workspace.")
        steps = real.removeprefix(f"{root}/").split("/")
        if len(steps) > MAX_DEPTH:
            raise FileError(f"A path may be {MAX_DEPTH} folders deep at most.")
        return steps

    def _is_direct(self, steps: list[str]) -> bool:
        """Whether these are plain names, and none is a link. Most paths need no resolving."""
        place = str(self.root)
        for step in steps:
            if step in ("", ".", "..") or "\0" in step or os.path.islink(place := f"{place}/{step}"):  # noqa: PTH114
                return False
        return len(steps) <= MAX_DEPTH


def _entries(name: str, parent: int | None, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    try:
        folder = os.open(name, FOLDER, dir_fd=parent)
    except OSError:
        return
    try:
        for child in os.listdir(folder):  # noqa: PTH208
            if facts := _stat(child, folder):
                yield prefix + child, facts
                if stat.S_ISDIR(facts.st_mode) and prefix.count("/") < MAX_DEPTH:
                    yield from _entries(child, folder, f"{prefix}{child}/")
    finally:
        os.close(folder)


def _files(name: str, parent: int | None, prefix: str, after: str) -> Generator[Entry, None, None]:
    """A folder's files whose paths, from that folder, sort after `after`."""
    first, slash, deeper = after.partition("/")
    try:
        folder = os.open(name, FOLDER, dir_fd=parent)
    except OSError:
        return
    try:
        names = _remembered_names(folder) if after else _names(folder)
        for index in range(bisect_left(names, (first + slash, "")), len(names)):
            shown, child = names[index]
            if not shown.endswith("/"):
                if shown != after and (facts := _stat(child, folder)) and stat.S_ISREG(facts.st_mode):
                    yield Entry(prefix + shown, facts.st_size, _modified(facts))
            elif prefix.count("/") < MAX_DEPTH:
                yield from _files(child, folder, prefix + shown, deeper if shown == first + slash else "")
    finally:
        os.close(folder)


def _names(folder: int) -> list[tuple[str, str]]:
    """Return sorted (shown, stored) names. A folder's shown name ends in a slash, so it sorts as paths do."""
    with os.scandir(folder) as entries:
        return sorted(
            (_shown(each.name) + "/" * each.is_dir(follow_symlinks=False), each.name) for each in entries
        )


@dataclass(frozen=True)
class _FolderVersion:
    identity: tuple[int, int, int]
    descriptor: int = field(compare=False)


def _remembered_names(folder: int) -> list[tuple[str, str]]:
    """Cache `_names`, or each page of a listing would read and sort its whole folder again."""
    facts = os.fstat(folder)
    if time.time() - facts.st_ctime < CLOCK_STEP:  # a second change might leave the same time
        return _names(folder)
    return _names_of(_FolderVersion((facts.st_dev, facts.st_ino, facts.st_ctime_ns), folder))


@lru_cache(maxsize=8)
def _names_of(version: _FolderVersion) -> list[tuple[str, str]]:
    return _names(version.descriptor)


def _shown(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")


def _copy_folder(source: int, target: int, prefix: str) -> None:
    if prefix.count("/") > MAX_DEPTH:
        raise FileError(f"The workspace cannot be copied: it has folders more than {MAX_DEPTH} deep.")
    for name in os.listdir(source):
        with _copying(prefix + name):
            _copy_entry(name, source, name, target, prefix + name)


def _copy_entry(name: str, source: int, new_name: str, target: int, path: str) -> None:
    facts = os.lstat(name, dir_fd=source)
    _make_way(new_name, target, stat.S_ISDIR(facts.st_mode))
    if stat.S_ISLNK(facts.st_mode):
        os.symlink(os.readlink(name, dir_fd=source), new_name, dir_fd=target)
    elif stat.S_ISDIR(facts.st_mode):
        with suppress(FileExistsError):
            os.mkdir(new_name, 0o700, dir_fd=target)
        with _opened(name, source) as inner, _opened(new_name, target) as copy:
            os.fchmod(copy, 0o700)
            _copy_folder(inner, copy, f"{path}/")
            os.fchmod(copy, facts.st_mode & 0o777)
    elif stat.S_ISREG(facts.st_mode):
        with _opened(name, source, FILE) as file, _opened(new_name, target, NEW_FILE) as copy:
            with open(file, "rb", closefd=False) as reader, open(copy, "wb", closefd=False) as writer:
                shutil.copyfileobj(reader, writer)
            os.fchmod(copy, facts.st_mode & 0o777)
    else:  # a named pipe or a socket
        os.mknod(new_name, facts.st_mode, dir_fd=target)
    os.utime(new_name, ns=(facts.st_atime_ns, facts.st_mtime_ns), dir_fd=target, follow_symlinks=False)


def _make_way(name: str, folder: int, for_a_folder: bool) -> None:
    """Remove what has this name. Two folders are merged instead."""
    if (old := _stat(name, folder)) and not stat.S_ISDIR(old.st_mode):
        os.unlink(name, dir_fd=folder)
    elif old and not for_a_folder:
        shutil.rmtree(name, dir_fd=folder)


@contextmanager
def _opened(name: str | Path, folder: int | None = None, flags: int = FOLDER) -> Iterator[int]:
    descriptor = os.open(name, flags, 0o600, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _copying(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass  # a command has just removed it
    except OSError as error:
        raise _file_error(f"{_shown(path)} cannot be copied", error) from None


def _file_error(subject: str, error: OSError) -> FileError:
    if is_disk_full(error):
        return DiskFull(f"{subject}: The server's disk is full.")
    return FileError(f"{subject}: {'It is a link' if error.errno == errno.ELOOP else error.strerror}.")


def _stat(name: str, folder: int) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except (FileNotFoundError, PermissionError):
        return None


def _weight(facts: os.stat_result) -> int:
    return max(facts.st_size, BLOCK)


def _modified(facts: os.stat_result) -> datetime:
    return datetime.fromtimestamp(min(max(facts.st_mtime, 0), 2**33), UTC)


def _copy(source: Readable, target: BinaryIO, path: str, room: int) -> None:
    while chunk := source.read(1 << 20):
        target.write(chunk)
        if target.tell() > MAX_FILE_BYTES:
            raise TooLarge(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB.")
        if target.tell() > room:
            break
    if max(target.tell(), BLOCK) > room:
        raise TooLarge(f"{path} does not fit: a workspace holds {conf.workspace_bytes / 10**6:g} MB.")
    target.flush()
    os.fsync(target.fileno())
