"""Totals and owed receivers, as release 0.1 stored them."""

import contextlib
import json
import os
import subprocess
import sys
from datetime import UTC, date, datetime

from tests.harness.services import scratch_database
from tests.settings import OUTER_ENVIRONMENT

OWED = [
    "agents.memory.summaries.back_off",
    "agents.readers.scratch.clear_scratch",
    "agents.steer.tell_conversations",
    *(f"jobs.tasks.aftermath.{name}" for name in ("count_failure", "deliver", "remember", "trigger")),
    "a_plugin.bill",
]


def store(apps):
    now = datetime(2026, 1, 2, 12, tzinfo=UTC)
    owner, other = (apps.get_model("auth", "User").objects.create(username=name) for name in "ab")
    tasks = apps.get_model("jobs", "Task").objects
    task = tasks.create(owner=owner, name="t")
    tasks.update(created_at=now)
    for model in ("DailyUsage", "DailyRuns"):
        for day, user, name in [
            (2, owner, "t"),
            (1, owner, "t"),
            (2, other, "t"),
            (2, owner, "gone"),
            (2, owner, ""),
        ]:
            apps.get_model("jobs", model).objects.create(day=date(2026, 1, day), principal=user, task=name)
    ended = {"status": "succeeded", "finished_at": now, "settle_at": now}
    apps.get_model("jobs", "Run").objects.create(input={}, principal=owner, guard=task.pk, owed=OWED, **ended)


def upgrade():
    """In a process and a database of its own. Prints what today's code makes of the rows."""
    import django

    django.setup()
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from jobs.models import DailyRuns, DailyUsage, Run
    from jobs.models.daily import task_name
    from jobs.signals import run_finished

    store(MigrationExecutor(connection).migrate([("jobs", "0001_initial")]).apps)
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes("jobs"))
    known = {each.name for each in run_finished.connected.values()}
    names = [
        list(model.objects.order_by("pk").values_list(task_name(), flat=True))
        for model in (DailyUsage, DailyRuns)
    ]
    owed = Run.objects.get().owed
    json.dump({"names": names, "owed": len(set(owed)), "unknown": sorted(set(owed) - known)}, sys.stdout)


def test_totals_find_their_tasks_and_owed_receivers_their_names():
    server = os.environ.get("DATABASE_URL")
    with scratch_database(server) if server else contextlib.nullcontext("") as database:
        variables = {"DJANGO_SETTINGS_MODULE": "tests.settings", "DATABASE_URL": database}
        line = [sys.executable, "-c", f"from {__name__} import upgrade; upgrade()"]
        printed = subprocess.check_output(line, env=OUTER_ENVIRONMENT | variables)
    names = ["t", "t (deleted)", "t (deleted)", "gone (deleted)", ""]
    assert json.loads(printed) == {"names": [names, names], "owed": len(OWED), "unknown": ["a_plugin.bill"]}
