import os
import uuid

import pytest

from jobs.conf import conf
from jobs.files import workspace
from jobs.files.workspace import FileError, NoSuchFile, TooLarge, Workspace


@pytest.fixture
def files():
    workspace = Workspace(uuid.uuid4())
    workspace.made()
    return workspace


def test_no_path_or_link_leads_out(files, tmp_path):
    (tmp_path / "secret").write_text("outside")
    (files.root / "file").symlink_to(tmp_path / "secret")
    (files.root / "folder").symlink_to(tmp_path)
    (files.root / "dangling").symlink_to(tmp_path / "new")
    for path in [
        "file",
        "folder/secret",
        "dangling",
        "../x",
        "a/../../x",
        str(tmp_path / "secret"),
        "",
        ".",
        "a\0",
    ]:
        for act in (files.read, lambda path: files.write(path, b"inside")):
            with pytest.raises(FileError) as refusal:
                act(path)
            assert str(files.root) not in str(refusal.value)
    for path in ["folder/secret", "..", "folder/."]:
        with pytest.raises(FileError):
            files.remove(path)
    files.remove("folder")
    assert files.files() == []
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("secret", "outside")]


def test_a_folder_that_is_swapped_for_a_link_is_not_followed(files, tmp_path, monkeypatch):
    (tmp_path / "f").write_text("outside")
    files.write("d/f", b"inside")
    resolve = Workspace._resolve

    def resolve_then_swap(*args):
        steps = resolve(*args)
        (files.root / "d").rename(files.root / "moved")
        (files.root / "d").symlink_to(tmp_path)
        return steps

    monkeypatch.setattr(Workspace, "_resolve", resolve_then_swap)
    with pytest.raises(FileError):
        files.read("d/f")


def test_links_that_stay_inside_work_and_pipes_do_not_block(files):
    files.write("a/ü b.txt", b"text")
    (files.root / "link").symlink_to("a")
    os.mkfifo(files.root / "pipe")
    assert files.read("link/ü b.txt") == files.read("/workspace/a/ü b.txt") == b"text"
    for path in ("pipe", "a"):
        with pytest.raises(FileError, match="not a file"):
            files.read(path)
    with pytest.raises(NoSuchFile):
        files.read("b")


def test_a_write_that_does_not_fit_changes_nothing(files):
    conf.workspace_bytes = 100_000
    files.write("a", b"a" * 60_000)
    files.write("a", b"b" * 90_000)
    for path in "ab":
        with pytest.raises(TooLarge, match=r"holds 0\.1 MB"):
            files.write(path, b"c" * 110_000)
    assert ([each.path for each in files.files()], files.read("a")[:1]) == (["a"], b"b")


def test_a_listing_goes_on_from_any_path_in_the_order_of_paths():
    files = Workspace(uuid.uuid4())
    paths = sorted(["a b", "a.txt", "a/b", "a/b.c/d", "a/c/d", "a/c/e", "a0", "b/é/x", "z"])
    for path in paths:
        files.write(path, b"")
    (files.root / "link").symlink_to("a")
    for after in ["", "/", "a", "a/", "a/c", "a/c/", "a0/x", "a/gone/x", "zz", *paths]:
        following = [each for each in paths if each > after]
        assert [each.path for each in files.files(after)] == following
        assert [each.path for each in files.files(after, 2)] == following[:2]


def test_pages_do_not_read_a_folder_again_until_it_changes(monkeypatch):
    files, read, scandir = Workspace(uuid.uuid4()), [], os.scandir
    for number in range(100):
        (files.made() / f"{number:02}").touch()
    monkeypatch.setattr(workspace, "CLOCK_STEP", 0)
    monkeypatch.setattr(os, "scandir", lambda folder: read.append(folder) or scandir(folder))
    pages = [files.files(f"{number:02}", 1)[0].path for number in range(99)]
    assert (pages, len(read)) == ([f"{number:02}" for number in range(1, 100)], 1)
    changed = files.root.stat().st_ctime_ns
    while files.root.stat().st_ctime_ns == changed:
        files.write("new", b"")
    assert [each.path for each in files.files("99")] == ["new"]


def test_a_folder_that_has_just_changed_is_not_remembered():
    files = Workspace(uuid.uuid4())
    for number in range(1, 20):
        (files.made() / str(number)).touch()
        assert len(files.files("0")) == number
