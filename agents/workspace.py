"""Which workspace a run works in."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from agents.models import Assignment
from jobs.models import Run, Task
from jobs.rights import may_act_as
from jobs.workspace import Workspace


def workspace_for(user: User, run: Run) -> Workspace:
    """An old run, which others may see, is no way into the files that its task goes on using."""
    workspace = workspace_of(run)
    task = Task.objects.filter(pk=workspace.id).first()
    if task and not (may_act_as(user, task.owner) and may_act_as(user, task.principal)):
        raise PermissionDenied(f"These are the files of {task.owner}'s task {task}.")
    return workspace


def workspace_of(run: Run) -> Workspace:
    """Its conversation's, or that of the one that it steers, or the one that its task keeps, or its own."""
    places = Assignment.objects.filter(run=run).values_list("speaks_in__workspace", "steers__workspace")
    if shared := next(filter(None, places.first() or ()), None):
        return Workspace(shared)
    return Workspace(run.task.pk if run.task and run.task.keep_workspace else run.pk)
