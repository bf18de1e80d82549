import os
import stat
from uuid import uuid4

import pytest

from agents.conversations.forks import fork
from agents.models import Conversation
from jobs.files.workspace import MAX_DEPTH, FileError, Workspace
from tests.harness.by_hand import chat_of


def described(root):
    def facts(path):
        mode = path.lstat().st_mode
        content = path.readlink() if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
        return mode, path.lstat().st_mtime_ns, content

    return {path.relative_to(root): facts(path) for path in root.rglob("*")}


def test_a_copy_has_everything_and_follows_no_link(tmp_path):
    source, copy = Workspace(uuid4()), Workspace(uuid4())
    source.write("bin/run", b"#!/bin/sh")
    (tmp_path / "private").write_text("the server's")
    (source.root / "bin/run").chmod(0o755)
    (source.root / "empty/too").mkdir(parents=True)
    (source.root / os.fsdecode(b"caf\xe9")).write_text("Latin-1")
    os.mkfifo(source.root / "pipe", 0o600)
    links = {"near": "bin/run", "folder": "bin", "broken": "nowhere", "out": tmp_path, "loop": "loop"}
    for name, target in links.items():
        (source.root / name).symlink_to(target)
    source.copy_to(copy)
    assert described(copy.root) == described(source.root)
    assert (len(described(copy.root)), copy.read("near")) == (11, b"#!/bin/sh")


def test_a_fork_whose_files_cannot_all_be_copied_says_so_and_leaves_nothing(user):
    chat = chat_of(user)
    message = chat.messages.create(role="user", text="Hello.", position=1)
    chat.files.made().joinpath(*"d" * (MAX_DEPTH + 1)).mkdir(parents=True)
    before = set(chat.files.root.parent.iterdir())
    with pytest.raises(FileError, match="100 deep"):
        fork(chat, message.pk)
    assert (Conversation.objects.count(), set(chat.files.root.parent.iterdir())) == (1, before)
