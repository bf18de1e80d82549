from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from jobs import lifecycle
from jobs.guard import locked
from jobs.models import McpServer, Secret, Task
from jobs.outcomes import Refused


@receiver(pre_delete, sender=Task)
def abort_runs(instance: Task, **_: Any) -> None:
    with locked(instance.pk):
        instance.triggers.all().delete()  # first, so that these aborts set nothing off
        instance.destinations.all().delete()
        for run in instance.runs.live().order_by("-created_at"):
            lifecycle.abort(run, f"Its task, {instance}, was deleted.")


@receiver(pre_delete, sender=Secret)
def keep_secret_in_use(instance: Secret, **_: Any) -> None:
    if task := instance.tasks.first():
        raise Refused(f"The task {task} lists the secret {instance}. Change that first.")


@receiver(pre_delete, sender=McpServer)
def keep_server_in_use(instance: McpServer, **_: Any) -> None:
    if task := Task.objects.filter(kind="mcp_tool", input__server=instance.name).first():
        raise Refused(f"{task.owner}'s task {task} uses the server {instance}. Change that first.")
