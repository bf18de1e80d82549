import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from tests.harness.cluster import Cluster
from tests.soak.audit import UNSETTLED
from tests.soak.chaos import Chaos
from tests.soak.load import Load

SECONDS_TO_SETTLE = 600


@contextlib.contextmanager
def soak(seed, conversations, lease, rate, without=(), pooled=False):
    """Play the load under chaos, let things settle, and give the cluster, the load and the faults' counts."""
    variables = {
        "NIGHTCREW_LEASE_SECONDS": lease,
        "NIGHTCREW_PLUGINS": "tests.harness.plugin,tests.soak.sabotage",
        "SOAK_WITHOUT": ",".join(without),
    }
    with Cluster.started(pooled=pooled, **variables) as cluster, ThreadPoolExecutor(1) as thread:
        cluster.model.checks_types = False
        load, chaos = Load(cluster, seed, conversations), Chaos(cluster, seed, lease)
        raging = thread.submit(chaos.run, conversations / rate)
        try:
            load.play(rate)
        finally:
            chaos.over.set()
            raging.result()
        deadline = time.monotonic() + SECONDS_TO_SETTLE
        while not load.feeds.are_dealt_with(cluster) and time.monotonic() < deadline - SECONDS_TO_SETTLE / 2:
            time.sleep(0.5)
        load.stop_schedules()
        while cluster.sql(UNSETTLED) and time.monotonic() < deadline:
            time.sleep(0.5)
        time.sleep(lease / 3)  # a heartbeat, by which a worker that has just thawed has hung up
        yield cluster, load, chaos.counts
