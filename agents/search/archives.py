"""Filling a collection from a zip or a folder, as people make them."""

import hashlib
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from django.core.exceptions import ValidationError

from agents.models import Collection
from agents.search import collections
from agents.search.listing import CLUTTER, MAX_RULE_BYTES, without_clutter
from agents.skills import LITTER, unpacked
from jobs.conf import conf
from jobs.files.workspace import MAX_DEPTH, MAX_FILE_BYTES, TooLarge
from jobs.models import Upload
from jobs.text.encodings import IN_USE

MAX_FILES = 50_000
NAMED_IN_UTF8, ENCRYPTED = 0x800, 0x1  # a member's flags
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError, UnicodeDecodeError)


class Offered(NamedTuple):
    size: int
    read: Callable[[], bytes]


class Filled(NamedTuple):
    stored: list[str]
    unchanged: list[str]
    left_out: list[str]  # clutter, and what may hold secrets


def from_zip(collection: Collection, file: IO[bytes], trusted: bool, by: int) -> Filled:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if _is_a_file(each)]
            if any(each.flag_bits & ENCRYPTED for each in members):
                raise ValidationError("The zip is locked with a password.")
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise ValidationError("This is one document, and not a zip of several. Add it as a file.")
            names = _names_of(members)
            offered = {
                name: Offered(each.file_size, partial(unpacked, archive, each))
                for name, each in zip(names, members, strict=True)
            }
            return _fill(collection, offered, trusted, by)
    except DAMAGE as error:
        raise ValidationError(f"The zip cannot be read. It may be damaged: {error}") from None


def _is_a_file(member: zipfile.ZipInfo) -> bool:
    return not (member.filename.endswith(("/", "\\")) or stat.S_ISLNK(member.external_attr >> 16))


def _names_of(members: list[zipfile.ZipInfo]) -> list[str]:
    """With no flag, names are in UTF-8 if macOS made the zip, and in a code page if Windows did."""
    raw = {each: each.filename.encode("cp437") for each in members if not each.flag_bits & NAMED_IN_UTF8}
    encoding = _encoding_of(b"\n".join(raw.values()))
    names = (raw[each].decode(encoding, "replace") if each in raw else each.filename for each in members)
    return [name.replace("\\", "/") for name in names]


def _encoding_of(names: bytes) -> str:
    try:
        names.decode()
    except UnicodeDecodeError:
        # In a Western name, an accented letter stands among plain ones.
        if len(re.findall(rb"[\x80-\xff]{3}", names)) * 9 < len(re.findall(rb"[\x80-\xff]", names)):
            return "cp850"
        import chardet  # slow to import

        pages = ["cp866", *(each for each in IN_USE if not each.startswith(("utf", "cp125", "koi")))]
        return chardet.detect(names, include_encodings=pages, compat_names=False)["encoding"] or "cp850"
    return "utf-8"


def from_folder(
    collection: Collection, folder: Path, trusted: bool, by: int, before_each: Callable[[int, int], None]
) -> Filled:
    """Links are left out, since one may lead to a private file."""

    def refuse(error: OSError) -> None:
        raise error

    offered = {}
    for top, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [each for each in folders if not CLUTTER.search(f"{each}/")]
        for path in (Path(top, name) for name in names):
            if stat.S_ISREG((facts := path.lstat()).st_mode):
                name = os.fsencode(path.relative_to(folder)).decode(errors="replace")
                offered[name] = Offered(facts.st_size, path.read_bytes)
    return _fill(collection, offered, trusted, by, before_each)


def _fill(
    collection: Collection,
    offered: Mapping[str, Offered],
    trusted: bool,
    by: int,
    before_each: Callable[[int, int], None] = lambda done, total: None,
) -> Filled:
    """Everything is checked and read once before anything is written."""
    if len(offered) > MAX_FILES:
        raise TooLarge(f"That is {len(offered):,} files, and the limit is {MAX_FILES:,} at a time.")
    files = {str(PurePosixPath(unicodedata.normalize("NFC", name))): each for name, each in offered.items()}
    wanted = without_clutter(
        (path for path in files if not LITTER.search(path)),
        lambda path: files[path].read() if files[path].size <= MAX_RULE_BYTES else b"",
    )
    _require_storable({path: files[path].size for path in wanted})
    present = {each.path for each in collection.files.files()}
    uploads = Upload.objects.filter(workspace=collection.pk, **({"trusted": True} if trusted else {}))
    same = {(path, digest) for path, digest in uploads.values_list("path", "digest") if path in present}
    new = [path for path in wanted if (path, hashlib.sha256(files[path].read()).hexdigest()) not in same]

    def read(done: int, path: str) -> tuple[str, bytes]:
        before_each(done, len(new))
        return path, files[path].read()

    if new:
        sizes = {path: files[path].size for path in new}
        collections.store_all(collection, map(read, range(len(new)), new), sizes, trusted, by)
    return Filled(new, sorted(set(wanted) - set(new)), sorted(files.keys() - set(wanted)))


def _require_storable(sizes: dict[str, int]) -> None:
    if not sizes:
        raise ValidationError("There are no files to add.")
    if sum(sizes.values()) > conf.workspace_bytes:
        raise TooLarge(f"The files do not fit: a collection holds {conf.workspace_bytes / 10**6:g} MB.")
    for name, size in sizes.items():
        path = PurePosixPath(name)
        is_odd = path.is_absolute() or ".." in path.parts or re.search(r"[\x00-\x1f\x7f]|^[A-Za-z]:/", name)
        is_long = not 0 < len(path.parts) <= MAX_DEPTH or any(len(each.encode()) > 255 for each in path.parts)
        if is_odd or is_long or any(str(each) in sizes for each in path.parents):
            raise ValidationError(f"{name[:300]!r} is not a plain path within the collection.")
        if size > MAX_FILE_BYTES:
            raise TooLarge(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB.")
