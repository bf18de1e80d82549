"""The steps in docs/production.md."""

import shutil
import subprocess

from tests.harness.services import PostgreSQL, program
from tests.harness.stack import Stack
from tests.releases import scene


def test_a_backup_is_restored_elsewhere_under_a_new_key_and_its_runs_go_on(tmp_path):
    with PostgreSQL() as postgres, Stack(DATABASE_URL=postgres.url, **scene.VARIABLES) as stack:
        stack.start_web()
        scene.set_up(stack)
        stack.api.upload(chat := stack.api.chat(), "kept.txt", b"kept")
        subprocess.run(
            [program("pg_dump"), "--format=custom", "--file", tmp_path / "dump", postgres.url], check=True
        )
        shutil.copytree(stack.folder / "home", tmp_path / "home")

    moved = scene.VARIABLES | {"NIGHTCREW_HOME": tmp_path / "home", "NIGHTCREW_SECRET_KEY": "a new one"}
    with PostgreSQL() as postgres, Stack(DATABASE_URL=postgres.url, **moved) as stack:
        subprocess.run([program("pg_restore"), "--dbname", postgres.url, tmp_path / "dump"], check=True)
        assert (
            "No key opens: secret KEY"
            in stack.command("reseal", check=False, NIGHTCREW_OLD_SECRET_KEYS="wrong").stderr
        )
        stack.command("reseal", NIGHTCREW_OLD_SECRET_KEYS=scene.VARIABLES["NIGHTCREW_SECRET_KEY"])
        scene.carry_on(stack)
        assert stack.api.download(chat, "kept.txt") == b"kept"
