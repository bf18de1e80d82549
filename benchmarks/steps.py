"""CPU and storage for a step: a streamed reply of 20 words with a tool call, and a result of 1 kB."""

import statistics

import psutil

from benchmarks import rig
from tests.harness.model import say
from tests.harness.services import scratch_database

ROUNDS, PEERS = 3, ("langgraph", "dbos", "bare")


def script(cluster, steps):
    reads = [say("word " * 19 + "end", calls=[("read_file", {"path": f"f{n}"})]) for n in range(steps - 1)]
    for step in reads:
        step.requests = rig.Forgetful()
    return cluster.model.script(*reads, say("Done."))


def nightcrew(cluster, worker, runs, steps):
    """CPU seconds of the worker and Redis."""
    api, prompt = cluster.api, script(cluster, steps)
    chats = [api.chat("reader") for _ in range(runs)]
    for chat in chats:
        for n in range(steps - 1):
            api.upload(chat, f"f{n}", f"f{n}{' lorem' * 170}".encode())
    before = rig.cpu_seconds(worker, cluster.redis.process)
    ended = [api.ended(run, 300) for run in [api.say(chat, prompt) for chat in chats]]
    assert all(
        run["result"]["tool_calls"] == [{"tool": "read_file", "ok": True}] * (steps - 1) for run in ended
    )
    return rig.cpu_seconds(worker, cluster.redis.process) - before


def peer(cluster, name, runs, steps, database):
    variables = {"MODEL_URL": f"{cluster.model.url}/v1", "DATABASE_URL": database}
    return rig.peer("agents_loop.py", name, runs, steps, script(cluster, steps), **variables)


def cpu(cluster, worker, runs, steps, most):
    rounds = []
    for _ in range(ROUNDS):
        with scratch_database(cluster.postgres.url) as database:
            theirs = {name: peer(cluster, name, runs, steps, database) for name in PEERS}
        rounds.append({"nightcrew": nightcrew(cluster, worker, runs, steps)} | theirs)
    medians = {
        name: statistics.median(each[name] for each in rounds) / runs / steps * 1e3 for name in rounds[0]
    }
    ratio = statistics.median(each["nightcrew"] / each["langgraph"] for each in rounds)
    found = ", ".join(f"{name} {each:.1f} ms" for name, each in medians.items())
    rig.report(
        f"CPU a step, {runs} runs of {steps}", f"{found}; {ratio:.2f} of LangGraph's", most, ratio <= most
    )


def stored_bytes(cluster):
    cluster.sql("VACUUM FULL")
    tables = "pg_stat_user_tables"
    return int(cluster.sql(f"SELECT sum(pg_total_relation_size(relid)) FROM {tables}")[0].sum)


def storage(cluster, worker):
    sizes = {}
    for steps in (50, 100):
        before = stored_bytes(cluster)
        nightcrew(cluster, worker, 10, steps)
        sizes[steps] = (stored_bytes(cluster) - before) / 10 / 1e3
    found = f"{sizes[100]:.0f} kB, and {sizes[50]:.0f} kB for 50"
    rig.report("Stored for 100 steps, with indexes", found, "400 kB", sizes[100] <= 400)


def database(cluster, worker):
    """What the same 400 steps cost PostgreSQL, with their uploads and the API's requests."""
    server = psutil.Process(cluster.postgres.process.pid)

    def used():
        wal = cluster.sql("SELECT pg_current_wal_lsn() - '0/0' AS bytes")[0].bytes
        return rig.cpu_seconds(server, *server.children()), float(wal)

    before = used()
    nightcrew(cluster, worker, 40, 10)
    seconds, wal = (now - then for now, then in zip(used(), before, strict=True))
    rig.report("PostgreSQL, a step", f"{seconds / 400 * 1e3:.1f} ms of CPU, {wal / 400 / 1e3:.1f} kB of WAL")


def main():
    with rig.cluster() as cluster:
        worker = cluster.start_worker()
        cluster.api.post(
            "agents/", name="reader", tools=["read_file"], context_tokens=200_000, limits={"steps": 101}
        )
        nightcrew(cluster, worker, 4, 10)
        cpu(cluster, worker, 40, 10, 0.5)
        cpu(cluster, worker, 4, 100, 0.4)
        database(cluster, worker)
        storage(cluster, worker)
