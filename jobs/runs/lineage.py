"""Making a run, and what it inherits from whatever started it.

`new_run` asks the database nothing, and `marks_for` asks once for many runs. `lifecycle` stores the results.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils import timezone

from jobs.models import Exposure, Map, Run, Task
from jobs.models.run import RESTORED, StartedBy
from jobs.registry import JOBS
from jobs.runs import exposure, traces
from jobs.runs.exposure import Mark

MAIN_THREAD = "main"

# A parent passes on everything. A cause always passes on its subject, dryness, restore hold and trace.
# These say when it also passes on its budgets, its payer and its mark.
SHARES_BUDGETS = (StartedBy.CAUSE, StartedBy.TRIGGER, StartedBy.STEER)
SHARES_PAYER = (StartedBy.CAUSE, StartedBy.APPROVAL)
# A steer's mark comes with its message, and an approval's with its proposal.
SHARES_MARK = (StartedBy.CAUSE, StartedBy.TRIGGER, StartedBy.OUTCOME)


def new_run(kind: str, input: object, started_by: StartedBy | None = None, **fields: Any) -> Run:
    """Return an unsaved run. `fields` are further columns, above all its `parent`, `cause` or `task`.

    `started_by` defaults to its parent, or else its cause, or else a person.
    """
    run = Run(kind=kind, input=input, **fields)
    parent, cause, task = run.parent, run.cause, run.task
    run.started_by = started_by or (
        StartedBy.PARENT if parent else StartedBy.CAUSE if cause else StartedBy.PERSON
    )
    run.dry_run = any(each.dry_run for each in (run, parent, cause) if each)
    if origin := parent or cause:
        run.subject = run.subject or origin.subject
        if origin.restored_at:
            run.restored_at, run.activity = origin.restored_at, RESTORED
    if cause:
        _follow(run, cause)
    if task:
        _join_task(run, task)
    if parent:
        run.guard, run.due_by = parent.guard, parent.due_by
        run.budgets, run.charged_to_id = parent.budgets, parent.charged_to_id
    run.guard = run.guard or run.pk
    if run.dry_run and not JOBS[kind].allows_dry(run):
        problem = f"This {kind} job cannot be dry, since Nightcrew could not hold back its changes."
        raise ValidationError({"dry_run": problem})
    return traces.assign(run)


def run_of(task: Task, started_by: StartedBy | None = None, **fields: Any) -> Run:
    """Return an unsaved run of the task."""
    principal_id = task.run_as.user_id if task.run_as else task.owner_id
    own = {"input": task.input, "principal_id": principal_id, "task_revision": task.revision}
    return new_run(task.kind, started_by=started_by, task=task, **own | fields)


def _follow(run: Run, cause: Run) -> None:
    if run.started_by in SHARES_BUDGETS:
        run.budgets = cause.budgets
    if run.started_by in SHARES_PAYER or run.map_id:
        run.charged_to_id = cause.charged_to_id


def _join_task(run: Run, task: Task) -> None:
    """Runs of one thread go one at a time, whatever `overlap` says."""
    run.guard, run.charged_to = task.pk, task
    if run.dry_run:  # it neither holds up the real runs nor speaks in their conversation
        run.thread = ""
        return
    run.due_by = task.due_after(run.scheduled_for or timezone.now())
    run.thread = run.thread or (MAIN_THREAD if task.conversation == Task.Conversation.CONTINUE else "")
    run.lane = f"task:{task.pk}" if run.thread or task.overlap != Task.Overlap.ALLOW else ""
    if run.thread not in ("", MAIN_THREAD):
        run.lane += f":{hashlib.sha256(run.thread.encode()).hexdigest()[:32]}"


def origins_of(runs: Iterable[Run]) -> set[UUID]:
    """The ids of the runs whose marks `marks_for` needs."""
    return {each for run in runs for each in (run.parent_id, run.cause_id, run.rehearses) if each}


def marks_for(runs: Sequence[Run], origins: Mapping[UUID, Run]) -> list[Exposure]:
    """Return the unsaved marks that new runs inherit. `origins` have been read `exposure.with_marks`."""
    of_items = cache(_mark_of_items)
    passed = {run.pk: (run.map_id and of_items(run.map_id)) or _inherited(run, origins) for run in runs}
    return [Exposure(id=id, mark=each[0], in_input=each[1]) for id, each in passed.items() if each]


Passed = tuple[Mark, bool] | None  # with whether an exposed model wrote the input


def _mark_of_items(map_id: UUID) -> Passed:
    """A child is as exposed as its item, and not as the map's task may have become since they were read."""
    marked = Map.objects.filter(pk=map_id, items_mark__isnull=False)
    for mark, task_id in marked.values_list("items_mark", "run__task"):
        return mark and (mark, exposure.has_exposed_input(Run(pk=map_id, task_id=task_id)))
    return None


def _inherited(run: Run, origins: Mapping[Any, Any]) -> Passed:
    parent = None if run.map_id or run.rehearses else origins.get(run.parent_id)
    if parent and (mark := exposure.mark_on(parent)):
        # A job that is no model may still pass on what one of its children wrote.
        return mark, bool(parent.mark) or (parent.kind in JOBS and JOBS[parent.kind].spends)
    if not (earlier := origins.get(run.rehearses or run.cause_id)) or not (mark := exposure.mark_on(earlier)):
        return None
    if run.started_by == StartedBy.CAUSE and run.task and run.input == run.task.input:
        return None  # its cause has chosen only the time
    if run.started_by not in (StartedBy.RETRY, StartedBy.REHEARSAL):
        return (mark, False) if run.started_by in SHARES_MARK else None
    # It starts afresh, so only what it is given again can expose it.
    in_input = exposure.has_exposed_input(earlier)
    return (mark, in_input) if in_input or run.context.keys() & {"upstream", "item"} else None
