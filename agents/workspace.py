"""Which workspace a run works in."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from agents.models import Assignment, Conversation
from jobs import rows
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
    places = rows.values(Assignment, ("speaks_in_id", "steers_id"), run_id=run.pk)
    if conversation := next(filter(None, places[0] if places else ()), None):
        return Workspace(rows.values(Conversation, ("workspace",), id=conversation)[0][0])
    return Workspace(run.task.pk if run.task and run.task.keep_workspace else run.pk)
