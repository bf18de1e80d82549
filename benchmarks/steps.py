"""CPU and storage for a step: a streamed reply of 20 words with a tool call, and a result of 1 kB."""

import itertools
import statistics
import time
from pathlib import Path

import psutil

from benchmarks import rig
from tests.harness.model import say, use
from tests.harness.services import scratch_database
from tests.harness.stack import API_KEY

ROUNDS, PEERS = 3, ("langgraph", "dbos", "bare")


def script(cluster, steps):
    reads = [say("word " * 19 + "end", calls=[("read_file", {"path": f"f{n}"})]) for n in range(steps - 1)]
    for step in reads:
        step.requests = rig.Forgetful()
    return cluster.model.script(*reads, say("Done."))


def prepare(cluster, runs, steps):
    """Chats whose files are written straight to their workspaces, so that no upload is measured."""
    chats = [cluster.api.chat("reader") for _ in range(runs)]
    for row in cluster.sql("SELECT workspace FROM agents_conversation WHERE id::text = ANY (%s)", chats):
        folder = Path(cluster.variables["NIGHTCREW_HOME"], "workspaces", str(row.workspace))
        folder.mkdir(parents=True)
        for n in range(steps - 1):
            (folder / f"f{n}").write_text(f"f{n}{' lorem' * 170}")
    return chats


def play(cluster, chats, steps):
    api, prompt = cluster.api, script(cluster, steps)
    ended = [api.ended(run, 300) for run in [api.say(chat, prompt) for chat in chats]]
    assert all(
        run["result"]["tool_calls"] == [{"tool": "read_file", "ok": True}] * (steps - 1) for run in ended
    )


def chats(cluster, worker, runs, steps):
    """CPU seconds of the worker and Redis."""
    prepared = prepare(cluster, runs, steps)
    before = rig.cpu_seconds(worker, cluster.redis.process)
    play(cluster, prepared, steps)
    return rig.cpu_seconds(worker, cluster.redis.process) - before


def tasks(cluster, worker, runs, steps):
    """The same for tasks on a model that has a price, as a night's work is. Their files are uploads."""
    api, input = (
        cluster.api,
        {"agent": "reader", "model": "priced/scripted", "prompt": script(cluster, steps)},
    )
    names = [api.task("agent", input, keep_workspace=True) for _ in range(runs)]
    for name, n in itertools.product(names, range(steps - 1)):
        api.send("PUT", f"tasks/{name}/files/f{n}", content=f"f{n}{' lorem' * 170}")
    before = rig.cpu_seconds(worker, cluster.redis.process)
    ended = [api.ended(run, 300) for run in [api.post(f"tasks/{name}/run/")["id"] for name in names]]
    assert all(len(run["result"]["tool_calls"]) == steps - 1 and run["usage"]["cost"] for run in ended)
    return rig.cpu_seconds(worker, cluster.redis.process) - before


def peer(cluster, name, runs, steps, database):
    variables = {"MODEL_URL": f"{cluster.model.url}/v1", "DATABASE_URL": database}
    return rig.peer("agents_loop.py", name, runs, steps, script(cluster, steps), **variables)


def cpu(cluster, worker, runs, steps, most, ours=chats):
    rounds = []
    for _ in range(ROUNDS):
        with scratch_database(cluster.postgres.url) as database:
            theirs = {name: peer(cluster, name, runs, steps, database) for name in PEERS}
        rounds.append({"nightcrew": ours(cluster, worker, runs, steps)} | theirs)
    medians = {
        name: statistics.median(each[name] for each in rounds) / runs / steps * 1e3 for name in rounds[0]
    }
    ratio = statistics.median(each["nightcrew"] / each["langgraph"] for each in rounds)
    found = ", ".join(f"{name} {each:.1f} ms" for name, each in medians.items())
    rig.report(
        f"CPU a step, {runs} {ours.__name__} of {steps}",
        f"{found}; {ratio:.2f} of LangGraph's",
        most,
        ratio <= most,
    )


def stored_bytes(cluster):
    cluster.sql("VACUUM FULL")
    tables = "pg_stat_user_tables"
    return int(cluster.sql(f"SELECT sum(pg_total_relation_size(relid)) FROM {tables}")[0].sum)


def storage(cluster, worker):
    sizes = {}
    for steps in (50, 100):
        before = stored_bytes(cluster)
        chats(cluster, worker, 10, steps)
        sizes[steps] = (stored_bytes(cluster) - before) / 10 / 1e3
    found = f"{sizes[100]:.0f} kB, and {sizes[50]:.0f} kB for 50"
    rig.report("Stored for 100 steps, with indexes", found, "400 kB", sizes[100] <= 400)


def database(cluster):
    """What 400 steps cost PostgreSQL, with the requests that start their runs and wait for them."""
    server = psutil.Process(cluster.postgres.process.pid)

    def used():
        wal = cluster.sql("SELECT pg_current_wal_lsn() - '0/0' AS bytes")[0].bytes
        time.sleep(0.3)  # that query's own process is ending
        return rig.cpu_seconds(server, *server.children()), float(wal)

    def round():
        chats = prepare(cluster, 40, 10)
        before = used()
        play(cluster, chats, 10)
        return [(now - then) / 400 for now, then in zip(used(), before, strict=True)]

    seconds, wal = sorted(round() for _ in range(ROUNDS))[ROUNDS // 2]
    rig.report("PostgreSQL, a step", f"{seconds * 1e3:.1f} ms of CPU, {wal / 1e3:.1f} kB of WAL")


def throughput(cluster):
    """Everything on this machine: two workers, PostgreSQL, Redis and the scripted model."""
    second, chats = cluster.start_worker(), prepare(cluster, 60, 50)
    began = time.monotonic()
    play(cluster, chats, 50)
    rig.report("Steps through one PostgreSQL", f"{60 * 50 / (time.monotonic() - began):.0f} a second")
    cluster.kill(second)


def commands(cluster, worker):
    api, cpu = cluster.api, {}
    agent = api.agent(tools=["run_command"], limits={"steps": 301})
    for count in (100, 300):
        steps = [use("run_command", command=f"echo {n}") for n in range(count)]
        before = rig.own_cpu_seconds(worker)
        run = api.ended(api.ask(cluster.model.script(*steps, say("Done.")), agent=agent), 900)
        assert run["result"]["tool_calls"] == [{"tool": "run_command", "ok": True}] * count
        cpu[count] = (rig.own_cpu_seconds(worker) - before) / count * 1e3
    found = f"{cpu[100]:.0f} ms in a run of 100, {cpu[300]:.0f} ms in a run of 300"
    rig.report("A worker's CPU for a step with a command", found, "linear", cpu[300] <= 1.25 * cpu[100])


def add_reader(stack):
    stack.api.post(
        "agents/", name="reader", tools=["read_file"], context_tokens=200_000, limits={"steps": 101}
    )
    prices = {"scripted": {"input": 1, "output": 4}}
    stack.api.post(
        "connections/", name="priced", base_url=f"{stack.model.url}/v1", api_key=API_KEY, prices=prices
    )


def main():
    with rig.cluster() as cluster:
        worker = cluster.start_worker()
        add_reader(cluster)
        chats(cluster, worker, 4, 10)
        cpu(cluster, worker, 40, 10, 0.2)
        cpu(cluster, worker, 40, 10, 0.25, tasks)
        cpu(cluster, worker, 4, 100, 0.125)
        database(cluster)
        throughput(cluster)
        commands(cluster, worker)
        storage(cluster, worker)
