"""A task's state, as its runs see it."""

from typing import Any

from jobs.db.guard import locked
from jobs.models import Run
from jobs.models.task import validate_state
from jobs.outcomes import Refused
from jobs.runs import exposure


def set_state(run: Run, state: dict[str, Any]) -> None:
    """Store a new state on the run. It becomes the task's state if the run succeeds."""
    validate_state(state)
    with locked(run.guard):
        if not Run.objects.live().filter(pk=run.pk, task__isnull=False).update(new_state=state):
            raise Refused("Only a live run of a task can set a state.")
        if not run.dry_run:
            exposure.expose(exposure.mark_of_runs([run]), run.task_id)
