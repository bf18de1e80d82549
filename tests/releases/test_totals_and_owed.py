"""Totals and owed receivers, as release 0.1 stored them."""

from datetime import UTC, date, datetime

from tests.releases.upgrading import in_own_database, migrate_from_first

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
    from jobs.models import DailyRuns, DailyUsage, Run
    from jobs.models.totals import task_name
    from jobs.signals import run_finished

    migrate_from_first(store)
    known = {each.name for each in run_finished.connected.values()}
    names = [
        list(model.objects.order_by("pk").values_list(task_name(), flat=True))
        for model in (DailyUsage, DailyRuns)
    ]
    owed = Run.objects.get().owed
    return {"names": names, "owed": len(set(owed)), "unknown": sorted(set(owed) - known)}


def test_totals_find_their_tasks_and_owed_receivers_their_names():
    names = ["t", "t (deleted)", "t (deleted)", "gone (deleted)", ""]
    assert in_own_database(upgrade) == {
        "names": [names, names],
        "owed": len(OWED),
        "unknown": ["a_plugin.bill"],
    }
