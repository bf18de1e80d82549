"""Which workspace a run works in, and who may use it."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from agents.models import Assignment, Conversation
from jobs import rows
from jobs.models import Run, Task
from jobs.rights import may_act_as
from jobs.workspace import Workspace


def may_use(user: User, workspace: Workspace) -> bool:
    """The folder that a task keeps outlives its runs, so seeing one of those gives no right to it."""
    task = Task.objects.filter(pk=workspace.id).select_related("owner", "run_as__user").first()
    return not task or all(may_act_as(user, each) for each in (task.owner, task.principal))


def permitted(user: User, workspace: Workspace) -> Workspace:
    """For whoever reads or writes it, or starts work in it."""
    if not may_use(user, workspace):
        raise PermissionDenied("These files are a task's, and only those who may edit it can use them.")
    return workspace


def workspace_of(run: Run) -> Workspace:
    """Its conversation's, or that of the one that it steers, or the one that its task keeps, or its own."""
    places = rows.values(Assignment, ("speaks_in_id", "steers_id"), run_id=run.pk)
    if conversation := next(filter(None, places[0] if places else ()), None):
        return Workspace(rows.values(Conversation, ("workspace",), id=conversation)[0][0])
    return Workspace(run.task.pk if run.task and run.task.keep_workspace else run.pk)
