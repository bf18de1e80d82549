"""10,000 tasks of which 1,000 are due at once, beside one django-celery-beat row for each."""

import time
from datetime import timedelta

from benchmarks import rig

TASKS, DUE = 10_000, 1_000


def nightcrew(cluster):
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test.utils import CaptureQueriesContext
    from django.utils import timezone

    from jobs.models import Run, Task
    from jobs.schedules.beat import Scheduler
    from project.celery import app

    root, tick = User.objects.get(), timezone.now().replace(second=0, microsecond=0)
    Task.objects.bulk_create(
        Task(
            owner=root,
            name=f"t{n}",
            kind="stamp",
            cron=f"{tick.minute},{n % 60} {tick.hour},{n // 60 % 24} * * *",
            next_run_at=tick if n < DUE else tick + timedelta(days=1),
        )
        for n in range(TASKS)
    )
    cluster.sql("ANALYZE")
    scheduler, began = Scheduler(app=app), time.monotonic()
    scheduler.tick()
    seconds = time.monotonic() - began
    assert Run.objects.filter(status="queued").count() == DUE
    Task.objects.update(next_run_at=tick + timedelta(days=1))
    scheduler.tick()
    with CaptureQueriesContext(connection) as idle:
        scheduler.tick()
    indexed = "Index" in str(cluster.sql(f"EXPLAIN {idle[0]['sql']}"))
    rig.report(
        "An idle tick", f"{len(idle)} queries, indexed: {indexed}", "one, indexed", len(idle) == 1 and indexed
    )
    return DUE / seconds


def periodic_rows():
    """Timed over the first 100, since the rate is steady."""
    from django.utils import timezone
    from django_celery_beat.models import IntervalSchedule, PeriodicTask
    from django_celery_beat.schedulers import DatabaseScheduler

    from project.celery import app

    daily, now, sent = IntervalSchedule.objects.create(every=1, period="days"), timezone.now(), []
    PeriodicTask.objects.bulk_create(
        PeriodicTask(name=f"p{n}", task="nothing", interval=daily, last_run_at=now - timedelta(days=n < DUE))
        for n in range(TASKS)
    )

    class Counting(DatabaseScheduler):
        def apply_entry(self, *args, **kwargs):
            super().apply_entry(*args, **kwargs)
            sent.append(time.monotonic())

    scheduler = Counting(app=app)
    while len(sent) <= 100:
        scheduler.tick()
    scheduler.close()
    return 100 / (sent[-1] - sent[0])


def main():
    with rig.cluster() as cluster:
        rig.join(cluster)
        ours, theirs = nightcrew(cluster), periodic_rows()
        found = f"{ours:.0f} a second, against {theirs:.0f} by periodic rows: {ours / theirs:.0f} times"
        rig.report("1,000 of 10,000 tasks due at once", found, "20 times", ours >= 20 * theirs)
