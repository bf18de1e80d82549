"""The same work at 1,000,000 runs and 10,000 messages in a conversation, and at a hundredth of that."""

import statistics
import time
from functools import partial

from benchmarks import rig
from benchmarks.latency import message

ROUNDS = 15


def copy_rows(cluster, table, original, count, **changes):
    """Insert copies of a row. `n` counts from 1."""
    columns = cluster.sql("SELECT column_name FROM information_schema.columns WHERE table_name = %s", table)
    values = {name: f't."{name}"' for (name,) in columns} | changes
    values = {f'"{name}"': value for name, value in values.items() if value}
    source = f"{table} t, generate_series(1, {count}) n WHERE {original}"
    cluster.sql(
        f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {source}"
    )


def grow(cluster, run, chat, runs, messages):
    ago = "now() - interval '1 hour' - n * interval '7 seconds'"
    status = "CASE WHEN mod(n, 50) = 0 THEN 'failed' ELSE 'succeeded' END"
    fresh = {
        "id": "gen_random_uuid()",
        "created_at": ago,
        "finished_at": ago,
        "rolled_up": "true",
        "status": status,
    }
    copy_rows(cluster, "jobs_run", f"t.id = '{run}'", runs - rig.count(cluster, "jobs_run"), **fresh)
    cluster.sql("""INSERT INTO jobs_event (run_id, type, at, data)
        SELECT id, 'status', created_at, '{"status": "queued"}'
        FROM jobs_run r WHERE NOT EXISTS (SELECT FROM jobs_event WHERE run_id = r.id)""")
    own = f"conversation_id = '{chat}'"
    last = rig.count(cluster, f"agents_message WHERE {own}")
    role = "CASE WHEN mod(n, 2) = 1 THEN 'user' ELSE 'assistant' END"
    copy_rows(
        cluster,
        "agents_message",
        f"{own} AND position = 1",
        messages - last,
        id=None,
        position=f"{last} + n",
        role=role,
    )
    # A conversation this long has had its summaries.
    covered = messages - 40
    cluster.sql(
        "INSERT INTO agents_summary (conversation_id, covers_to, text, created_at) "
        "VALUES (%s, %s, 'So far.', now())",
        chat,
        covered,
    )
    cluster.sql("UPDATE agents_conversation SET summarized_to = %s WHERE id = %s", covered, chat)
    cluster.sql("VACUUM ANALYZE")


def timed(action):
    began = time.time()
    action()
    return time.time() - began


def measures(cluster, run, chat):
    from django.contrib.auth.models import User
    from django.test import Client

    from jobs.executor.sweep import sweep
    from jobs.worker.lease import Lease

    browser, other = Client(SERVER_NAME="localhost"), cluster.user("other")
    browser.force_login(User.objects.get(username="root"))

    def page(path):
        assert browser.get(f"/admin/{path}").status_code == 200

    lists = [
        "runs/",
        "runs/?status=failed",
        "runs/?kind=stamp",
        "runs/?task=t",
        f"runs/?conversation={chat}",
        "audit/",
    ]
    lists += [
        f"conversations/{chat}/messages/?order=newest",
        f"conversations/{chat}/events/",
        f"runs/{run}/events/",
    ]
    pages = ["", "jobs/run/", f"jobs/run/{run}/change/", "jobs/task/", f"agents/conversation/{chat}/change/"]
    actions = {
        "the sweep": partial(sweep, Lease(), (), ["chat"]),
        "another user's runs/": partial(other.get, "runs/"),
    }
    actions |= {
        path: partial(cluster.api.get, f"{path}{'&' if '?' in path else '?'}limit=10") for path in lists
    }
    actions |= {f"/admin/{path}": partial(page, path) for path in pages}
    return {"a new turn": partial(message, cluster, chat)} | {
        name: partial(timed, each) for name, each in actions.items()
    }


def main():
    with rig.cluster() as cluster:
        rig.join(cluster)
        cluster.start_worker()
        api, chat = cluster.api, cluster.api.chat()
        api.post("tasks/", name="t", kind="stamp", input={})
        api.ended(api.say(chat, "Hello."))
        run, times = api.run_now("t")["id"], {}
        work = measures(cluster, run, chat)
        for size in (100, 10_000):
            grow(cluster, run, chat, 100 * size, size)
            times[size] = {
                name: statistics.median(each() for _ in range(ROUNDS)) for name, each in work.items()
            }
        for name, small in times[100].items():
            large, label = times[10_000][name], name.replace(chat, "ID").replace(run, "ID")
            rig.report(
                f"Growth of {label}",
                f"{small * 1e3:.0f} to {large * 1e3:.0f} ms",
                "twice",
                large <= 2 * small,
            )
