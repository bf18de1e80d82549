"""Which workspace a run works in."""

from agents.models import Assignment
from jobs.models import Run
from jobs.workspace import Workspace


def workspace_of(run: Run) -> Workspace:
    """Its conversation's, or that of the one that it steers, or the one that its task keeps, or its own."""
    places = Assignment.objects.filter(run=run).values_list("speaks_in__workspace", "steers__workspace")
    if shared := next(filter(None, places.first() or ()), None):
        return Workspace(shared)
    return Workspace(run.task.pk if run.task and run.task.keep_workspace else run.pk)
