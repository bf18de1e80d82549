"""The same work at 1,000,000 runs and 10,000 messages in a conversation, and at a hundredth of that."""

import statistics
import time
from functools import partial

from benchmarks import rig
from benchmarks.latency import message

ROUNDS = 15
AUDIT = "agents/auditedcall/"
AUDIT_FILTERS = [
    "tool=delete_task",
    "tool=read_file",
    "effect=destructive",
    "effect=read",
    "tool=read_file&effect=read",
    "tool=read_file&effect=local",
]
RECORDS = [AUDIT, "jobs/event/", "jobs/command/", "jobs/budget/", "agents/assignment/", "agents/message/"]


def copy_rows(cluster, table, original, count, **changes):
    """Insert copies of a row. `n` counts from 1."""
    columns = cluster.sql("SELECT column_name FROM information_schema.columns WHERE table_name = %s", table)
    values = {name: f't."{name}"' for (name,) in columns} | changes
    values = {f'"{name}"': value for name, value in values.items() if value}
    source = f"{table} t, generate_series(1, {count}) n WHERE {original}"
    cluster.sql(
        f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {source}"
    )


def add_records(cluster):
    """What the copied runs would have left. The first ten called a rare tool."""
    cluster.sql("""
        CREATE TEMPORARY TABLE bare ON COMMIT DROP AS SELECT id, created_at, row_number() OVER () n
            FROM jobs_run r WHERE NOT EXISTS (SELECT FROM jobs_event WHERE run_id = r.id);
        SET LOCAL session_replication_role = replica;  -- checking the foreign keys would take minutes
        INSERT INTO jobs_event (run_id, type, at, data) SELECT id, e.type, created_at, e.data
            FROM bare, LATERAL (
            VALUES ('status', '{"status": "queued"}'::jsonb), ('tool_call', CASE
                WHEN n <= 10 AND NOT EXISTS (SELECT FROM jobs_command)
                THEN '{"tool": "delete_task", "effect": "destructive", "key": "k"}'
                WHEN mod(n, 3) = 0 THEN '{"tool": "write_file", "effect": "local", "key": "k"}'
                ELSE '{"tool": "read_file", "effect": "read", "key": "k"}' END::jsonb)) e(type, data);
        INSERT INTO jobs_command (run_id, argv, cwd, host, output_bytes, started_at)
            SELECT id, '["true"]', '', '', 0, created_at FROM bare;
        INSERT INTO jobs_budget (run_id, tokens, cost, seconds, held_tokens, held_cost, held_seconds)
            SELECT id, 100, 0.001, 1, 0, 0, 0 FROM bare;
        INSERT INTO agents_assignment (run_id, awaited, follow_ups) SELECT id, false, '[]' FROM bare;
        DELETE FROM jobs_spending;
        INSERT INTO jobs_spending (scope, start, tokens, cost)
            SELECT scope, date_bin('15 minutes', finished_at, '2000-01-01Z'),
                sum(input_tokens + output_tokens), sum(cost)
            FROM jobs_run,
                unnest(ARRAY['installation', 'user:' || principal_id, 'task:' || charged_to_id]) scope
            WHERE rolled_up AND cost > 0 AND scope IS NOT NULL GROUP BY 1, 2;
    """)


def grow(cluster, run, chat, runs, messages):
    ago = "now() - interval '1 hour' - n * interval '7 seconds'"
    status = "CASE WHEN mod(n, 50) = 0 THEN 'failed' ELSE 'succeeded' END"
    other = "SELECT id FROM auth_user WHERE username = 'other'"
    fresh = {
        "id": "gen_random_uuid()",
        "created_at": ago,
        "finished_at": ago,
        "rolled_up": "true",
        "status": status,
        "principal_id": f"CASE WHEN n <= 100 THEN ({other}) ELSE t.principal_id END",
        "cost": "0.001",
        "input_tokens": "100",
    }
    copy_rows(cluster, "jobs_run", f"t.id = '{run}'", runs - rig.count(cluster, "jobs_run"), **fresh)
    add_records(cluster)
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

    from jobs.accounting.ceilings import ceilings_of
    from jobs.conf import conf
    from jobs.models import Run, Task
    from jobs.worker.executor.sweep import sweep
    from jobs.worker.lease import Lease

    other, owner = cluster.user("other"), User.objects.get(username="root")
    User.objects.filter(username="other").update(is_staff=True)
    browser, others = Client(SERVER_NAME="localhost"), Client(SERVER_NAME="localhost")
    browser.force_login(owner)
    others.force_login(User.objects.get(username="other"))
    conf.daily_limits = conf.user_daily_limits = {"cost": 1e9}
    Task.objects.update(daily_cost_limit=100_000, monthly_cost_limit=100_000)

    def page(path, client=browser):
        assert client.get(f"/admin/{path}").status_code == 200

    lists = [
        "runs/",
        "runs/?status=failed",
        "runs/?kind=stamp",
        "runs/?task=t",
        f"runs/?conversation={chat}",
        "audit/",
        *(f"audit/?{each}" for each in AUDIT_FILTERS),
        "audit/?principal=root",
        "audit/?principal=other",
        f"audit/?run={run}",
    ]
    lists += [
        f"conversations/{chat}/messages/?order=newest",
        f"conversations/{chat}/events/",
        f"runs/{run}/events/",
    ]
    pages = ["", "jobs/run/", f"jobs/run/{run}/change/", "jobs/task/", f"agents/conversation/{chat}/change/"]
    pages += [*RECORDS, *(f"{AUDIT}?{each}" for each in (*AUDIT_FILTERS, "q=delete", "q=file", "q=other"))]
    actions = {
        "the sweep": partial(sweep, Lease(), (), ["chat"]),
        "another user's runs/": partial(other.get, "runs/"),
    }
    actions |= {
        path: partial(cluster.api.get, f"{path}{'&' if '?' in path else '?'}limit=10") for path in lists
    }
    actions |= {f"/admin/{path}": partial(page, path) for path in pages}
    actions |= {f"another user's /admin/{path}": partial(page, path, others) for path in RECORDS}
    actions["another user's audit/"] = partial(other.get, "audit/")
    for ceiling in ceilings_of(Run.objects.get(pk=run)):
        actions[f"{ceiling.name.lower()} ceiling"] = ceiling.measured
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
                f"{small * 1e3:.1f} to {large * 1e3:.1f} ms",
                "twice",
                large <= 2 * small,
            )
