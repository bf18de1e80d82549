"""The folder that a task keeps outlives its runs, so seeing one of those gives no right to it."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from jobs.models import Task
from jobs.rights import may_act_as
from jobs.workspace import Entry, Workspace
from project.api.authentication import user_of

SHOWN = 50


def permitted(request: HttpRequest, workspace: Workspace) -> Workspace:
    if not _may_use(request, workspace):
        raise PermissionDenied("These files are a task's, and only those who may edit it can use them.")
    return workspace


def listing(request: HttpRequest, workspace: Workspace) -> list[Entry]:
    return workspace.files()[:SHOWN] if _may_use(request, workspace) else []


def _may_use(request: HttpRequest, workspace: Workspace) -> bool:
    task = Task.objects.filter(pk=workspace.id).select_related("owner", "run_as__user").first()
    return not task or all(may_act_as(user_of(request), each) for each in (task.owner, task.principal))
