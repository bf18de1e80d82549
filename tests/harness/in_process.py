"""A worker's part, played in the test's own process against the scripted model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import connections

from agents.llm.providers import http
from agents.models import Connection
from jobs.worker.attempt import Attempt
from jobs.worker.database import sending_from
from jobs.worker.executor.execution import execute
from tests.harness.by_hand import claim, latest
from tests.harness.model import ScriptedModel


@pytest.fixture
def scripted(transactional_db):
    with ScriptedModel() as model:
        Connection.objects.create(name="local", base_url=f"{model.url}/v1", default_model="scripted")
        yield model
        assert model.refusals == []


@pytest.fixture
def database_thread(transactional_db, monkeypatch):
    """One that lets go of its connection, so that the test database can be dropped."""
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr("jobs.worker.database._threads", thread)
        yield thread
        thread.submit(connections.close_all)


@pytest.fixture
def work_together(database_thread):
    """Takes claimed runs, side by side, as far as they go."""
    lease = SimpleNamespace(wait_until_valid=lambda: asyncio.sleep(0), valid=True, draining=False)

    async def attempt(runs):
        await asyncio.gather(*(execute(Attempt(run, run.fence, lease)) for run in runs))

    with asyncio.Runner() as loop, sending_from(loop.get_loop()):
        yield lambda runs: loop.run(attempt(runs))
        loop.run(hang_up())


@pytest.fixture
def work(work_together):
    """Takes a queued run as far as it goes, and returns it as it then is."""

    def work(run):
        work_together([claim(run)])
        return latest(run)

    return work


async def hang_up():
    await http.session().close()
