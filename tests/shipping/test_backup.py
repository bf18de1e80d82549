"""`backup` and `restore` as an operator uses them, on both databases."""

import contextlib
import gzip
import shutil
import sqlite3
import stat
import subprocess
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from tests.harness.model import say
from tests.harness.services import PostgreSQL, scratch_database
from tests.harness.stack import ROOT, Stack
from tests.harness.tracker import Tracker
from tests.harness.waiting import until
from tests.releases import scene

RELEASE = ROOT / "tests/releases/0.2.json"
GENERATED_KEY = scene.VARIABLES | {"NIGHTCREW_SECRET_KEY": None}


@pytest.fixture(scope="module")
def postgres():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def installation(request):
    """Makes empty installations, each with a database of its own."""
    with contextlib.ExitStack() as made:

        def make(**variables):
            if request.param == "postgresql":
                url = request.getfixturevalue("postgres").url
                variables["DATABASE_URL"] = made.enter_context(scratch_database(url))
            return made.enter_context(Stack(**variables))

        yield make


def refusal(stack, *words, **variables):
    done = stack.command(*words, check=False, **variables)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def test_a_running_installation_is_restored_elsewhere_and_its_runs_go_on_once_released(
    installation, tmp_path
):
    old, new, file = installation(**GENERATED_KEY), installation(**GENERATED_KEY), tmp_path / "all.tar.gz"
    old.start_web()
    scene.set_up(old)
    old.api.upload(chat := old.api.chat(), "kept.txt", b"kept")
    assert "the key to the stored secrets" in old.command("backup", file).stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "is held since" in new.command("restore", file).stdout
    assert "restore" in refusal(new, "doctor")
    new.command("release")
    scene.carry_on(new)
    assert new.api.download(chat, "kept.txt") == b"kept"


def test_what_was_done_since_the_backup_is_not_done_again(installation, tmp_path):
    stack, file = installation(NIGHTCREW_LEASE_SECONDS=3), tmp_path / "all.tar.gz"
    with Tracker() as tracker:
        stack.start_web()
        api, _ = stack.api, stack.spawn("worker")
        api.post("services/", **tracker.fields)
        prompt = stack.model.script(tracker.label(1), say("Proposed."))
        api.ended(api.ask(prompt, agent=api.agent(tools=tracker.tools)))
        (proposal,), soon = api.proposals(), datetime.now(UTC) + timedelta(seconds=1)
        api.post("tasks/", name="once", kind="errand", at=soon.isoformat())
        stack.command("backup", file)
        stack.spawn("beat")
        api.post(f"questions/{proposal['id']}/answer/", approve=True)
        until(lambda: tracker.changes and api.list("runs/", task="once"))
        api.upload(later := api.chat(), "later.txt", b"later")
        assert "is running" in refusal(stack, "restore", file, "--replace")
        stack.stop_all()
        assert "--replace" in refusal(stack, "restore", file)
        stack.command("restore", file, "--replace")
        stack.start_web()
        api, _, _ = stack.api, stack.spawn("worker"), stack.spawn("beat")
        assert not list(stack.folder.glob("home/workspaces/*/later.txt"))
        action = api.post(f"questions/{proposal['id']}/answer/", approve=True)["action"]
        api.post("tasks/", name="new", kind="errand", cron="* * * * * *")
        until(lambda: len(api.list("runs/", task="new", status="succeeded")) > 2)
        assert (api.run(action)["status"], api.list("runs/", task="once")) == ("queued", [])
        api.post("restore/release/", discard=True)
        assert [each["status"] for each in (api.run(action), *api.list("runs/", task="once"))] == [
            "aborted",
            "skipped",
        ]
        assert len(tracker.changes) == 1
    stack.stop_all()
    stack.command("restore", *stack.folder.glob("home/backups/replaced-*"), "--replace")
    stack.start_web()
    assert stack.api.download(later, "later.txt") == b"later"


def test_a_releases_data_is_backed_up_unmigrated_through_a_pipe_and_needs_its_key(installation, tmp_path):
    old, new = installation(**scene.VARIABLES), installation(**GENERATED_KEY)
    scene.data(old, "load", RELEASE)
    content = subprocess.check_output([old.program, "backup", "-"], env=old.variables, cwd=old.folder)
    key = scene.VARIABLES["NIGHTCREW_SECRET_KEY"]
    assert key.encode() not in gzip.decompress(content)
    (file := tmp_path / "old.tar.gz").write_bytes(content)
    assert "No key opens these secrets in the backup: secret KEY" in refusal(new, "restore", file)
    variables = new.variables | {"NIGHTCREW_OLD_SECRET_KEYS": key}
    subprocess.run([new.program, "restore", "-"], input=content, env=variables, cwd=new.folder, check=True)
    new.command("release")
    scene.carry_on(new)


def test_a_refused_restore_changes_nothing(installation, tmp_path):
    stack, file = installation(), tmp_path / "all.tar.gz"
    stack.command("migrate")
    with contextlib.closing(connect(stack)) as database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '9999_later', '2030-01-01')"
        )
        stack.command("backup", file)
        database.execute("DELETE FROM django_migrations WHERE name = '9999_later'")
    stack.command("token", "kept")
    (cut := tmp_path / "cut.tar.gz").write_bytes(file.read_bytes()[:-20])
    assert "later version" in refusal(stack, "restore", file, "--replace")
    assert "damaged" in refusal(stack, "restore", cut, "--replace")
    assert "No such file" in refusal(stack, "restore", tmp_path / "absent", "--replace")
    assert "is not a backup" in refusal(stack, "backup", shutil.copy(RELEASE, tmp_path))
    with contextlib.closing(connect(stack)) as database:
        assert database.execute("SELECT username FROM auth_user").fetchall() == [("kept",)]
    assert list(stack.folder.glob("home/backups/*")) == []


def connect(stack):
    if url := stack.variables.get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    return sqlite3.connect(stack.sqlite_file, isolation_level=None)


def test_a_worker_with_another_data_folder_stops_a_restore(postgres, tmp_path):
    with scratch_database(postgres.url) as url, Stack(DATABASE_URL=url, NIGHTCREW_LEASE_SECONDS=3) as stack:
        stack.command("migrate")
        stack.command("backup", file := tmp_path / "all.tar.gz")
        stack.spawn("worker", NIGHTCREW_HOME=tmp_path / "elsewhere")
        with contextlib.closing(connect(stack)) as database:
            until(lambda: database.execute("SELECT FROM jobs_worker").rowcount)
        assert "is using the database" in refusal(stack, "restore", file)
        assert "is of PostgreSQL" in refusal(stack, "restore", file, DATABASE_URL="")


def test_dev_copies_sqlite_before_it_migrates_and_the_copy_replaces_a_damaged_database():
    with Stack(**scene.VARIABLES) as stack:
        scene.data(stack, "load", RELEASE)
        with contextlib.closing(connect(stack)) as database:
            before = list(database.iterdump())
        stack.start_dev()
        (copy,) = stack.folder.glob("home/backups/*")
        assert str(copy) in stack.output(stack.dev)
        with contextlib.closing(sqlite3.connect(copy)) as database:
            assert list(database.iterdump()) == before
        stack.dev.terminate()
        stack.dev.wait()
        for log in stack.folder.glob("home/nightcrew.sqlite3-*"):
            log.unlink()
        stack.sqlite_file.write_bytes(b"Damaged." * 1000)
        stack.command("restore", copy, "--replace")
        assert next(stack.folder.glob("home/backups/replaced-*/*")).read_bytes().startswith(b"Damaged.")
        stack.start_dev()
        until(lambda: "is held since" in stack.output(stack.dev))
        assert list(stack.folder.glob("home/backups/before-*")) == [copy]
