"""A worker's part, played in the test's own process against the scripted model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import connections

from agents.models import Connection
from agents.providers import http
from jobs.worker.attempt import Attempt
from jobs.worker.execution import execute
from tests.harness.by_hand import claim, latest
from tests.harness.model import ScriptedModel


@pytest.fixture
def scripted(transactional_db):
    with ScriptedModel() as model:
        Connection.objects.create(name="local", base_url=f"{model.url}/v1", default_model="scripted")
        yield model
        assert model.refusals == []


@pytest.fixture
def work(transactional_db, monkeypatch):
    """Takes a queued run as far as it goes, and returns it as it then is."""
    lease = SimpleNamespace(wait_until_valid=lambda: asyncio.sleep(0), valid=True, draining=False)

    def work(run):
        claimed = claim(run)
        loop.run(execute(Attempt(claimed, claimed.fence, lease)))
        return latest(run)

    with ThreadPoolExecutor(1) as thread, asyncio.Runner() as loop:
        monkeypatch.setattr("jobs.worker.database._threads", thread)
        yield work
        thread.submit(connections.close_all)
        loop.run(_hang_up())


async def _hang_up():
    await http.session().close()
