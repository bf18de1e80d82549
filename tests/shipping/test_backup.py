"""The steps in docs/production.md, with the commands that it gives."""

import os
import re
import shutil
import subprocess

from tests.harness.services import PostgreSQL, program
from tests.harness.stack import ROOT, Stack
from tests.releases import scene


def follow(start, folder, postgres, home):
    """Runs the manual's line for that command, outside its container."""
    manual = (ROOT / "docs/production.md").read_text()
    (line,) = re.findall(rf"^docker compose .* ({start} .*)", manual, re.MULTILINE)
    name, arguments = line.replace("/data ", f"{home} ").split(" ", 1)
    variables = {"PATH": os.environ["PATH"], "PGHOST": "127.0.0.1", "PGPORT": str(postgres.port)}
    subprocess.run(["sh", "-c", f"{program(name)} {arguments}"], cwd=folder, env=variables, check=True)


def empty_database(postgres):
    """As the image makes it, with the user's name."""
    subprocess.run([program("createdb"), "--maintenance-db", postgres.url, "nightcrew"], check=True)
    return postgres.url.removesuffix("postgres") + "nightcrew"


def test_a_backup_is_restored_elsewhere_under_a_new_key_and_its_runs_go_on(tmp_path):
    with PostgreSQL() as postgres, Stack(DATABASE_URL=empty_database(postgres), **scene.VARIABLES) as stack:
        stack.start_web()
        scene.set_up(stack)
        stack.api.upload(chat := stack.api.chat(), "kept.txt", b"kept")
        for command in ("pg_dump", "tar --create"):
            follow(command, tmp_path, postgres, stack.folder / "home")

    (home := tmp_path / "home").mkdir()
    moved = scene.VARIABLES | {"NIGHTCREW_HOME": home, "NIGHTCREW_SECRET_KEY": "a new one"}
    with PostgreSQL() as postgres, Stack(DATABASE_URL=empty_database(postgres), **moved) as stack:
        for command in ("pg_restore", "tar --extract"):
            follow(command, tmp_path, postgres, home)
        assert (
            "No key opens: secret KEY"
            in stack.command("reseal", check=False, NIGHTCREW_OLD_SECRET_KEYS="wrong").stderr
        )
        stack.command("reseal", NIGHTCREW_OLD_SECRET_KEYS=scene.VARIABLES["NIGHTCREW_SECRET_KEY"])
        scene.carry_on(stack)
        assert stack.api.download(chat, "kept.txt") == b"kept"


def test_with_sqlite_a_copy_of_the_data_folder_is_the_whole_backup(tmp_path):
    generated_key = scene.VARIABLES | {"NIGHTCREW_SECRET_KEY": None}
    with Stack(**generated_key) as stack:
        stack.start_web()
        scene.set_up(stack)
        stack.api.upload(chat := stack.api.chat(), "kept.txt", b"kept")
        stack.stop_all()
        shutil.copytree(stack.folder / "home", tmp_path / "copy")

    with Stack(**generated_key, NIGHTCREW_HOME=tmp_path / "copy") as stack:
        scene.carry_on(stack)
        assert stack.api.download(chat, "kept.txt") == b"kept"
