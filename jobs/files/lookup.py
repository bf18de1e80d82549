"""Which workspace a run works in."""

from collections.abc import Callable
from uuid import UUID

from jobs.files.workspace import Workspace
from jobs.models import Run

# Each gives a run's workspace or None. This app knows no conversations, so `agents` adds theirs.
finders: list[Callable[[Run], UUID | None]] = []


def workspace_of(run: Run) -> Workspace:
    """Return its map's, or that of its conversation or the one it steers, or its task's, or its own."""
    shared = None if "item" in run.context else next(filter(None, (find(run) for find in finders)), None)
    return workspace_given(run, shared)


def workspace_given(run: Run, shared: UUID | None) -> Workspace:
    """`workspace_of`, for a caller that knows the conversation's, if there is one."""
    if "item" in run.context:
        return Workspace(UUID(run.context["item"]["workspace"]))
    is_kept = run.task and run.task.keep_workspace and not run.dry_run
    return Workspace(shared or (run.task_id if is_kept and run.task_id else run.pk))
