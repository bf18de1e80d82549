import contextlib
import os
from pathlib import Path

import pytest

from tests.harness.services import scratch_database
from tests.harness.stack import Stack
from tests.releases import scene

RELEASES = sorted(Path(__file__).parent.glob("*.json"))


def test_there_is_a_release_to_upgrade_from():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_a_releases_data_is_migrated_and_its_runs_go_on(release):
    server = os.environ.get("DATABASE_URL")
    with (
        scratch_database(server) if server else contextlib.nullcontext() as database,
        Stack(DATABASE_URL=database, **scene.VARIABLES) as stack,
    ):
        scene.data(stack, "load", release)
        scene.carry_on(stack)
