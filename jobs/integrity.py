"""Receivers that keep work consistent when a task, secret, account or server is changed or deleted."""

from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models.signals import post_save, pre_delete, pre_save
from django.dispatch import receiver

from jobs.accounting import totals
from jobs.conf import conf
from jobs.db.guard import locked
from jobs.files.workspace import Workspace
from jobs.models import McpServer, Secret, ServiceAccount, Task
from jobs.models.validators import InUse, before_renaming
from jobs.outcomes import Refused
from jobs.runs import exposure, lifecycle
from jobs.starting import skip_unwanted


@receiver(pre_delete, sender=Task)
def abort_runs(instance: Task, **_: Any) -> None:
    with locked(instance.pk):
        instance.triggers.all().delete()  # first, so that these aborts start no triggers or deliveries
        instance.destinations.all().delete()
        for run in instance.runs.live().order_by("-created_at"):
            lifecycle.abort(run, f"Its task, {instance}, was deleted.")
        totals.note_deletion(instance)
        exposure.clear(instance.pk)
        instance.forget_revisions()
    transaction.on_commit(Workspace(instance.pk).delete)


@receiver(pre_delete, sender=Secret)
def keep_secret_in_use(instance: Secret, **_: Any) -> None:
    if task := instance.tasks.first():
        raise Refused(f"The task {task} lists the secret {instance}. Change that first.")


@receiver(pre_delete, sender=ServiceAccount)
def deactivate_user(instance: ServiceAccount, **_: Any) -> None:
    if task := Task.objects.filter(owner=instance.user).first():
        raise Refused(f"The account owns the task {task}. Delete that first.")
    user = get_user_model()._default_manager.filter(pk=instance.user_id)
    user.update(is_active=False)
    if conf.stand_alone:  # the user keeps its runs and secrets, so a new account of this name needs another
        user.update(username=f"{str(instance)[:120]}.deleted-{instance.user_id}")


@receiver(pre_delete, sender=McpServer)
def keep_named_server(instance: McpServer, **_: Any) -> None:
    if task := Task.objects.filter(kind="mcp_tool", input__server=instance.name).first():
        raise InUse(f"The server {instance}", by=task)


@receiver(pre_save, sender=Task)
def rename_totals(instance: Task, **_: Any) -> None:
    if before_renaming(instance):
        totals.rename(instance)


@receiver(pre_save, sender=Task)
def rename_in_revisions(instance: Task, **_: Any) -> None:
    """Rename the task in its upstream tasks' revisions, so that those can still be restored."""
    stored = before_renaming(instance)
    for upstream in Task.objects.filter(triggers__task=stored).distinct() if stored else ():
        for revision in upstream.revisions():
            for trigger in revision.value["triggers"]:
                trigger["task"] = instance.name if trigger["task"] == str(stored) else trigger["task"]
            revision.save()


@receiver(post_save, sender=Task)
def skip_queued_runs(instance: Task, **_: Any) -> None:
    skip_unwanted(instance)


@receiver(pre_save, sender=McpServer)
def keep_servers_name(instance: McpServer, **_: Any) -> None:
    if stored := before_renaming(instance):
        keep_named_server(stored)
