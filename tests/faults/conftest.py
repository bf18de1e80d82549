import pytest

from tests.harness.cluster import Cluster
from tests.harness.waiting import until

LEASE_SECONDS = 3


@pytest.fixture(scope="package")
def cluster():
    with Cluster.started(NIGHTCREW_LEASE_SECONDS=LEASE_SECONDS) as cluster:
        yield cluster


@pytest.fixture
def stack(cluster):
    """PostgreSQL, Redis and the web server. A test starts the workers that it needs."""
    until(cluster.is_healthy)
    yield cluster
    for process in cluster.processes:
        if process is not cluster.web:
            cluster.kill(process)
    cluster.sql("TRUNCATE jobs_run, jobs_task, jobs_worker, agents_conversation CASCADE")
