"""1,000 watched feeds with no news, beside scheduled runs of one step. Both are started by beat."""

import statistics
import time

from benchmarks import rig
from benchmarks.steps import script, stored_bytes
from tests.harness.feeds import feed
from tests.harness.waiting import until

FEEDS, RUNS, ROUNDS = 1_000, 300, 3
ANSWERS = {"tagged": "304", "untagged": "the same bytes", "stamped": "the same entries with a new date"}
BODY = feed(*((number, f"entry-{number}") for number in range(30)))


def add_tasks(cluster, name, count, **fields):
    """Copies of one that has been run, so that its first look need not be made a thousand times."""
    from jobs.models import Task, Watch

    cluster.api.post("tasks/", name=name, kind="agent", cron="0 0 1 1 *", **fields)
    cluster.api.run_now(name)
    task = Task.objects.get(name=name)
    values = {each.attname: getattr(task, each.attname) for each in Task._meta.fields if not each.primary_key}
    copies = Task.objects.bulk_create(Task(**values | {"name": f"{name}-{n}"}) for n in range(1, count))
    for watch in Watch.objects.filter(task=task):
        Watch.objects.bulk_create(Watch(each.pk, watch.scope, watch.cursor) for each in copies)


def milliseconds_each(cluster, processes, name, count, done):
    """Of CPU, for one tick of all the tasks of that name. `done` is SQL for those that are through."""
    before, began = rig.cpu_seconds(*processes), cluster.sql("SELECT now()")[0].now
    cluster.sql("UPDATE jobs_task SET next_run_at = %s WHERE name LIKE %s", began, f"{name}%")
    until(lambda: cluster.sql(f"SELECT count(*) FROM {done}", began)[0].count == count, 300)
    return (rig.cpu_seconds(*processes) - before) / count * 1e3


def main():
    with rig.cluster() as cluster:
        rig.join(cluster)
        processes = cluster.start_worker(), cluster.spawn("beat"), cluster.redis.process
        input = {"agent": "presser", "prompt": script(cluster, 1)}
        watches = {
            "tagged": cluster.site.page(BODY, headers={"ETag": '"1"'}),
            "untagged": cluster.site.page(BODY),
            "stamped": cluster.site.page(BODY, path="/stamped"),
        }
        for name, url in watches.items():
            add_tasks(cluster, name, FEEDS, input=input, watch={"feed": url, "first": "skip"})
        add_tasks(cluster, "plain", RUNS, input=input)
        cluster.sql("ANALYZE")

        def measure(name, count, done):
            stamp = f"<channel><lastBuildDate>{time.time()}</lastBuildDate>"
            cluster.site.page(BODY.replace("<channel>", stamp), path="/stamped")
            return milliseconds_each(cluster, processes, name, count, done)

        def median(name, count, done):
            return statistics.median(measure(name, count, done) for _ in range(ROUNDS))

        run = median("plain", RUNS, "jobs_run WHERE status = 'succeeded' AND scheduled_for = %s")
        checked, runs = "jobs_watch WHERE checked_at > %s", rig.count(cluster, "jobs_run")
        for name, what in ANSWERS.items():
            check = median(name, FEEDS, checked)
            found = f"{check:.2f} ms, against {run:.2f} ms for a run of one step: {check / run:.2f}"
            rig.report(f"CPU a check of 1,000 feeds that answer {what}", found, "a third", 3 * check <= run)
        size = stored_bytes(cluster)
        median("tagged", FEEDS, checked)
        growth, new_runs = stored_bytes(cluster) - size, rig.count(cluster, "jobs_run") - runs
        rig.report(
            f"Stored by {ROUNDS * FEEDS:,} checks",
            f"{growth} bytes, {new_runs} runs",
            "none",
            growth <= 0 and not new_runs,
        )
