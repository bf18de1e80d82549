"""Only a small, plain text on a local disk is read on the event loop."""

import asyncio
import threading
from types import SimpleNamespace
from uuid import uuid4

import pytest

from agents.builtins.files import SMALL_BYTES, _read_file
from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.text.encodings import SAMPLE, encoding_of


@pytest.mark.parametrize(
    ("file_system", "content", "on_the_loop"),
    [
        ("ext4", "Héllo".encode(), [True]),
        ("nfs4", "Héllo".encode(), [False]),
        ("ext4", "Héllo".encode("utf-16"), [True, False]),
        ("ext4", "Héllo".encode() + b" " * SMALL_BYTES, [True, False]),
    ],
    ids=["plain", "shared volume", "another encoding", "large"],
)
def test_where_a_file_is_opened(tmp_path, monkeypatch, file_system, content, on_the_loop):
    conf.home, opened, open_file = tmp_path, [], Workspace._open
    (files := Workspace(uuid4())).write("a.txt", content)
    mounts = {"/": "ext4", str(tmp_path.resolve() / "workspaces"): file_system}
    partitions = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in mounts.items()]

    def watched(*arguments):
        opened.append(threading.current_thread() is threading.main_thread())
        return open_file(*arguments)

    monkeypatch.setattr("psutil.disk_partitions", lambda all: partitions)
    monkeypatch.setattr(Workspace, "_open", watched)
    assert asyncio.run(_read_file(files, "a.txt", 0, None, None, 100)).startswith("Héllo")
    assert opened == on_the_loop


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("é".encode() * SAMPLE, "utf-8"),  # the sample ends within a character
        ("Hello".encode("utf-8-sig"), "utf-8-sig"),
        ("Hello, and good morning.".encode("utf-16"), "utf-16"),
        (b'<meta charset="windows-1251"><p>Hello', "cp1251"),
    ],
    ids=["cut", "marked", "utf-16", "declared"],
)
def test_utf8_is_taken_unless_the_text_says_otherwise(content, encoding):
    assert encoding_of(content) == encoding
