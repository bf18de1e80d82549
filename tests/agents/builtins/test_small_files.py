"""Only a small, plain text on a local disk is read on the event loop."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock
from uuid import uuid4

import pytest

from agents.builtins.files import SMALL_BYTES, _read_small_text
from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.text.encodings import SAMPLE, encoding_of


@pytest.mark.parametrize(
    ("file_system", "content", "on_the_loop"),
    [
        ("ext4", "Héllo".encode(), True),
        ("nfs4", "Héllo".encode(), False),
        ("ext4", "Héllo".encode("utf-16"), False),
        ("ext4", "Héllo".encode() + b" " * SMALL_BYTES, False),
    ],
    ids=["plain", "shared volume", "another encoding", "large"],
)
def test_which_file_is_read_at_once(tmp_path, monkeypatch, file_system, content, on_the_loop):
    conf.home = tmp_path
    (files := Workspace(uuid4())).write("a.txt", content)
    mounts = {"/": "ext4", str(tmp_path.resolve() / "workspaces"): file_system}
    partitions = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in mounts.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: partitions)
    monkeypatch.setattr("agents.builtins.files._note_trust", AsyncMock())
    call = SimpleNamespace(conversation=SimpleNamespace(files=files), room=100)
    output = asyncio.run(_read_small_text(call, "a.txt", 0, None, None))
    assert (output and output.text) == ("Héllo" if on_the_loop else None)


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
