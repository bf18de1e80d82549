"""Commands under NIGHTCREW_SANDBOX=none."""

import pytest
from django.core.exceptions import PermissionDenied

from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.processes import sandbox
from jobs.starting import start
from tests.harness.by_hand import queue


@pytest.fixture(autouse=True)
def no_sandbox(monkeypatch):
    conf.sandbox = "none"
    monkeypatch.delattr(sandbox, "isolation")


def test_a_command_runs_on_the_host_in_its_workspace_with_no_key_of_the_servers(
    root, work, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "of-the-server")
    (outside := tmp_path / "outside").write_text("seen\n")
    command = f'cat {outside}; echo "key=$OPENAI_API_KEY" >&2; echo made > file'
    run = work(start("shell", {"command": command}, principal=root))
    assert (run.status, run.result["output"]) == ("succeeded", "seen\nkey=\n")
    assert Workspace(run.pk).read("file") == b"made\n"


def test_a_command_needs_the_right_to_the_host_when_it_is_started_and_when_it_runs(user, work, tmp_path):
    input = {"command": f"touch {tmp_path}/ran"}
    with pytest.raises(PermissionDenied, match="run_on_host"):
        start("shell", input, principal=user)
    error = work(queue(user, "shell", input)).error
    assert (error["code"], "run_on_host" in error["message"]) == ("forbidden", True)
    assert not (tmp_path / "ran").exists()
