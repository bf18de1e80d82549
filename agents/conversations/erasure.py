"""Deleting ended runs, and the files that they leave."""

from functools import partial
from uuid import UUID

from django.db import transaction

from agents.models import Conversation
from jobs import exposure
from jobs.files.logs import log_path, traffic_path
from jobs.files.workspace import Workspace
from jobs.models import Run, Task


def delete_runs(runs: list[UUID]) -> None:
    """Delete these ended runs, with their marks, logs and workspaces."""
    Run.objects.filter(pk__in=runs).only("pk").delete()
    lasting = Conversation.objects.filter(workspace__in=runs).values_list("workspace", flat=True)
    exposure.clear(*set(runs) - set(lasting))
    transaction.on_commit(partial(delete_files, runs))


def delete_files(ids: list[UUID]) -> None:
    """Delete the logs and workspaces of these ids, unless a run, a task or a conversation still has them.

    Unknown folders stay: they may be another installation's.
    """
    gone = set(ids).difference(
        *(model.objects.filter(pk__in=ids).values_list("pk", flat=True) for model in (Run, Task))
    )
    for run in gone:
        for log in (log_path(Run(pk=run)), traffic_path(Run(pk=run))):
            log.unlink(missing_ok=True)
    in_use = Conversation.objects.filter(workspace__in=gone).values_list("workspace", flat=True)
    for folder in gone - set(in_use):
        Workspace(folder).delete()
