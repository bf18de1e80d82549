import gzip
import io
import os
import random
import stat
import tarfile

import pytest
from django.utils import timezone

from jobs.outcomes import Refused
from project.upkeep import archive

MANIFEST = archive.Manifest(version="0.2.0", made_at=timezone.now(), database="sqlite")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "database").mkdir()
    (tmp_path / "database/rows").write_bytes(random.Random(1).randbytes(20_000))
    (tmp_path / "home/workspaces/one").mkdir(parents=True)
    return tmp_path / "home"


def packed(home):
    skipped = archive.write(output := io.BytesIO(), MANIFEST, home.with_name("database"), home)
    return output.getvalue(), skipped


def unpacked(content, tmp_path):
    assert archive.unpack(io.BytesIO(content), tmp_path / "out") == MANIFEST
    return tmp_path / "out/data"


def made_of(*members, manifest=MANIFEST):
    """Each member is a name, a type and a link's target."""
    with tarfile.open(fileobj=(output := io.BytesIO()), mode="w:gz") as tar:
        first = tarfile.TarInfo("manifest.json")
        first.size = len(text := manifest.model_dump_json().encode())
        tar.addfile(first, io.BytesIO(text))
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, str(target), 0o6777
            tar.addfile(member)
    return output.getvalue()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_whatever_a_command_leaves_in_a_workspace_comes_back_and_no_link_is_followed(home, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("Not the workspace's.")
    folder, odd = home / "workspaces/one", os.fsdecode(b"caf\xe9\n")
    (folder / odd).write_text("Odd.")
    (folder / "empty").mkdir()
    (folder / "run.sh").touch()
    (folder / "run.sh").chmod(0o4755)
    os.utime(folder / "run.sh", (0, 0))
    (folder / "link").symlink_to(outside)
    os.mkfifo(folder / "pipe")
    content, skipped = packed(home)
    back = unpacked(content, tmp_path) / "workspaces/one"
    assert ({each.name for each in back.iterdir()}, skipped) == ({odd, "empty", "run.sh", "link"}, [])
    assert ((back / odd).read_text(), (back / "link").readlink()) == ("Odd.", outside)
    assert (mode(back / "run.sh"), (back / "run.sh").stat().st_mtime) == (0o755, 0)
    assert b"Not the workspace's." not in gzip.decompress(content)


def test_it_takes_a_linked_folder_of_the_operators_and_leaves_out_what_only_processes_need(home, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    (disk / "run.log").write_text("Logged.")
    (home / "logs").symlink_to(disk)
    for name in ("secret-key", "dev.lock", "nightcrew.sqlite3-wal", "broker", "backups"):
        (home / name).touch(0o644)
    back = unpacked(packed(home)[0], tmp_path)
    assert sorted(each.name for each in back.iterdir()) == ["logs", "secret-key", "workspaces"]
    assert ((back / "logs/run.log").read_text(), mode(back / "secret-key")) == ("Logged.", 0o600)


def test_a_folder_that_is_too_deep_to_unpack_is_named_and_spoils_nothing_else(home, tmp_path):
    home.joinpath("workspaces/one", *"d" * 300).mkdir(parents=True)
    (home / "workspaces/one/z.txt").write_text("Kept.")
    content, (skipped,) = packed(home)
    assert (skipped[:19], skipped.partition(": ")[2]) == ("workspaces/one/d/d/", "its path is too long")
    assert (unpacked(content, tmp_path) / "workspaces/one/z.txt").read_text() == "Kept."


def test_any_cut_or_changed_byte_is_noticed(home, tmp_path):
    content, _ = packed(home)
    places = [*random.Random(2).sample(range(10, len(content)), 30), len(content) - 5]
    damaged = [content[:at] for at in [0, *places]]
    damaged += [content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :] for at in places]
    for number, each in enumerate([*damaged, b"Some text.", gzip.compress(b"Some text.")]):
        with pytest.raises(Refused):
            archive.unpack(io.BytesIO(each), tmp_path / str(number))


FILE, LINK = tarfile.REGTYPE, tarfile.SYMTYPE


@pytest.mark.parametrize(
    "members",
    [
        [("data/../../outside/planted", FILE, "")],
        [("{outside}/planted", FILE, "")],
        [("planted", FILE, "")],
        [("data/nightcrew.sqlite3-wal", FILE, "")],
        [("data/secret-key", LINK, "{outside}")],
        [("data/workspaces/one", LINK, "{outside}")],
        [("database/nightcrew.sqlite3", LINK, "{outside}")],
        [("data/workspaces/one/a", LINK, "{outside}"), ("data/workspaces/one/a/planted", FILE, "")],
        [("data/workspaces/one/a", LINK, "{outside}"), ("data/workspaces/one/a/planted", LINK, "x")],
        [("data/workspaces/one/a", tarfile.LNKTYPE, "{outside}")],
        [("data/workspaces/one/a", tarfile.CHRTYPE, "")],
        [("data/workspaces/one/a", FILE, "")] * 2,
    ],
)
def test_an_archive_that_reaches_outside_or_holds_what_no_backup_does_is_refused(members, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    filled = [(name.format(outside=outside), kind, to.format(outside=outside)) for name, kind, to in members]
    with pytest.raises(Refused):
        unpacked(made_of(*filled), tmp_path)
    assert list(outside.iterdir()) == []


def test_no_file_is_unpacked_with_a_special_bit_or_for_others_to_write(tmp_path):
    assert mode(unpacked(made_of(("data/logs/a", FILE, "")), tmp_path) / "logs/a") == 0o755


def test_a_file_that_would_fill_the_disk_is_refused_before_it_is_written(tmp_path):
    header = tarfile.TarInfo("data/logs/huge")
    header.size = 10**15
    start = gzip.decompress(made_of())[:1024]
    with pytest.raises(Refused, match="needs 1,000,000,000,000,000 bytes"):
        unpacked(gzip.compress(start + header.tobuf(tarfile.GNU_FORMAT)), tmp_path)


def test_a_later_format_names_its_version(tmp_path):
    with pytest.raises(Refused, match="from Nightcrew 9"):
        unpacked(made_of(manifest=MANIFEST.model_copy(update={"format": 2, "version": "9"})), tmp_path)
