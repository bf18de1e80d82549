"""The web process, with its data folder on a small file system that is really full."""

import errno
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.harness.client import Client
from tests.harness.services import program
from tests.harness.stack import Stack
from tests.harness.waiting import until

SCRIPT = """mkdir "$NIGHTCREW_HOME" && mount -t tmpfs -o size=8m tmpfs "$NIGHTCREW_HOME" &&
"$0" migrate >/dev/null && "$0" token root > token && exec "$0" web --port "$1"
"""


def test_each_answer_names_the_disk_until_there_is_room_again():
    unshare = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("There are no user namespaces to mount a file system in")
    with Stack() as stack:
        web = stack.launch("web", [*unshare, "sh", "-c", SCRIPT, stack.program, stack.port], stack.variables)
        until(stack.is_healthy)
        api = Client(stack.url, (stack.folder / "token").read_text().strip())
        api.upload(chat := api.chat(), "a.txt", b"old")
        filler = Path(f"/proc/{web.pid}/root{stack.variables['NIGHTCREW_HOME']}/filler")
        filler.write_bytes(b"")
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            filler.write_bytes(bytes(9_000_000))
        answers = [
            httpx2.get(f"{stack.url}/healthz", trust_env=False),
            api.http.post("runs/", json={"kind": "agent", "input": {"prompt": "x" * 500_000}}),
            api.http.put(f"conversations/{chat}/files/a.txt", content=bytes(500_000)),
        ]
        assert [(each.status_code, "disk is full" in each.text) for each in answers] == [(503, True)] * 3
        filler.unlink()
        assert (stack.is_healthy(), api.download(chat, "a.txt"), api.list("runs/")) == (True, b"old", [])
