"""Deleting ended runs and conversations in chunks, and the files that they leave."""

from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from agents.models import Conversation
from jobs.files.logs import log_path, traffic_path
from jobs.files.workspace import Workspace
from jobs.kinds.maps.results import delete_results_of
from jobs.models import Run, Task
from jobs.runs import exposure
from jobs.tasks.watching import items


def delete_runs(runs: list[UUID]) -> None:
    """Delete these ended runs, with their marks, logs and workspaces, and the items that they dealt with."""
    items.forget(runs)
    Run.objects.filter(pk__in=runs).only("pk").delete()
    lasting = Conversation.objects.filter(workspace__in=runs).values_list("workspace", flat=True)
    exposure.clear(*set(runs) - set(lasting))
    transaction.on_commit(partial(delete_files, runs))


class Together(QuerySet[Conversation]):
    """Conversations that the receivers pass over, whose queries for each would be most of the cost."""


def delete_conversations(conversations: list[Conversation]) -> None:
    """Delete these, with their marks and workspaces. The caller has made sure that none has a live run."""
    ids, workspaces = [each.pk for each in conversations], [each.workspace for each in conversations]
    Together(Conversation).filter(pk__in=ids).delete()
    exposure.clear(*ids, *_unused(workspaces))
    transaction.on_commit(partial(delete_files, workspaces))


def delete_files(ids: list[UUID]) -> None:
    """Delete the logs, results and workspaces of these ids, except those that are still in use.

    Unknown folders stay: they may be another installation's.
    """
    for run in set(ids).difference(Run.objects.filter(pk__in=ids).values_list("pk", flat=True)):
        delete_results_of(run)
        for log in (log_path(Run(pk=run)), traffic_path(Run(pk=run))):
            log.unlink(missing_ok=True)
    for folder in _unused(ids):
        Workspace(folder).delete()


def _unused(workspaces: list[UUID]) -> set[UUID]:
    return set(workspaces).difference(
        Run.objects.filter(pk__in=workspaces).values_list("pk", flat=True),
        Task.objects.filter(pk__in=workspaces).values_list("pk", flat=True),
        Conversation.objects.filter(workspace__in=workspaces).values_list("workspace", flat=True),
    )
