import uuid
from typing import Any

from django.conf import settings
from django.db import migrations, models
from django.db.models import Exists, OuterRef, Q

RECEIVERS = {
    "agents.memory.summaries.back_off": "nightcrew.back_off_summaries",
    "agents.readers.scratch.clear_scratch": "nightcrew.clear_scratch",
    "agents.steer.tell_conversations": "nightcrew.tell_conversations",
    "jobs.tasks.aftermath.count_failure": "nightcrew.count_failure",
    "jobs.tasks.aftermath.deliver": "nightcrew.deliver",
    "jobs.tasks.aftermath.remember": "nightcrew.remember_state",
    "jobs.tasks.aftermath.trigger": "nightcrew.trigger",
}


def rename_owed_receivers(apps: Any, schema_editor: object) -> None:
    runs = apps.get_model("jobs", "Run").objects
    for pk, owed in list(runs.filter(settle_at__isnull=False).values_list("pk", "owed")):
        runs.filter(pk=pk).update(owed=[RECEIVERS.get(name, name) for name in owed])


def link_totals_to_tasks(apps: Any, schema_editor: object) -> None:
    """A total that fits no task, or is from before that task was made, belongs to one that is gone."""
    for model in ("DailyRuns", "DailyUsage"):
        totals = apps.get_model("jobs", model).objects.exclude(task="")
        for principal, name in list(totals.values_list("principal", "task").distinct()):
            left = totals.filter(principal=principal, task=name)
            if task := find_task(apps, principal, name):
                left.filter(day__gte=task.created_at.date()).update(task_id=task.pk)
                left = left.filter(day__lt=task.created_at.date())
            left.update(task_id=uuid.uuid5(uuid.UUID(int=principal), name))


def find_task(apps: Any, principal: int, name: str) -> Any:
    """The task of this name that runs as the principal, or else one that used to."""
    named = apps.get_model("jobs", "Task").objects.filter(name=name).order_by("created_at")
    runs = apps.get_model("jobs", "Run").objects.filter(charged_to=OuterRef("pk"), principal=principal)
    present = named.filter(Q(run_as__user=principal) | Q(run_as=None, owner=principal))
    return present.first() or named.filter(Q(owner=principal) | Exists(runs)).first()


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_places_and_waits"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="dailyruns",
            name="one_count_a_day",
        ),
        migrations.RemoveConstraint(
            model_name="dailyusage",
            name="one_usage_a_day",
        ),
        migrations.AddField(
            model_name="dailyruns",
            name="task_id",
            field=models.UUIDField(
                default=uuid.UUID("00000000-0000-0000-0000-000000000000"),
                help_text="What it was charged to, which may have been deleted.",
            ),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="task_id",
            field=models.UUIDField(
                default=uuid.UUID("00000000-0000-0000-0000-000000000000"),
                help_text="What it was charged to, which may have been deleted.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="ceiling_reached",
            field=models.TextField(default="", editable=False),
        ),
        migrations.AddField(
            model_name="webhook",
            name="refusal",
            field=models.TextField(default="", editable=False, help_text="Why that request was refused."),
        ),
        migrations.AddField(
            model_name="webhook",
            name="refused_at",
            field=models.DateTimeField(
                editable=False,
                help_text="Of the last request that was refused with its signature unproven.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="dailyruns",
            name="task",
            field=models.CharField(help_text="That task's last known name.", max_length=100),
        ),
        migrations.AlterField(
            model_name="dailyusage",
            name="task",
            field=models.CharField(help_text="That task's last known name.", max_length=100),
        ),
        migrations.RunPython(link_totals_to_tasks),
        migrations.RunPython(rename_owed_receivers),
        migrations.AddConstraint(
            model_name="dailyruns",
            constraint=models.UniqueConstraint(
                fields=("day", "principal", "task_id", "kind", "status"), name="one_count_a_day"
            ),
        ),
        migrations.AddConstraint(
            model_name="dailyusage",
            constraint=models.UniqueConstraint(
                fields=("day", "principal", "task_id", "model"), name="one_usage_a_day"
            ),
        ),
    ]
