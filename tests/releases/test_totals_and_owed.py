"""Totals and owed receivers, as release 0.1 stored them."""

from datetime import UTC, date, datetime, timedelta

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


def store_spending(apps):
    owner = apps.get_model("auth", "User").objects.create(username="a")
    task = apps.get_model("jobs", "Task").objects.create(owner=owner, name="t", monthly_cost_limit=100)
    now = datetime.now(UTC)
    for cost, end, rolled_up, payer in [
        (1, now, True, task),
        (2, now, False, task),
        (4, now, True, None),
        (8, now - timedelta(days=40), True, task),
    ]:
        ended = {"status": "succeeded", "finished_at": end, "rolled_up": rolled_up, "charged_to": payer}
        used = {"cost": cost, "input_tokens": cost, "output_tokens": 10 * cost}
        apps.get_model("jobs", "Run").objects.create(
            input={}, principal=owner, guard=task.pk, **ended, **used
        )


def upgrade_spending():
    from jobs.accounting.ceilings import ceilings_of
    from jobs.accounting.totals import roll_up
    from jobs.conf import conf
    from jobs.models import Run

    def used():
        return [int(each.measured().used) for each in ceilings_of(Run.objects.get(cost=1))]

    migrate_from_first(store_spending)
    conf.user_daily_limits, conf.daily_limits = {"tokens": 1000}, {"cost": 100}
    before = used()
    roll_up()
    return [before, used()]


def test_ceilings_count_each_stored_run_once():
    assert in_own_database(upgrade_spending) == [[3, 77, 7]] * 2
