"""Whether private text, such as files, memories or a service's answers, may be in what a run hands on.

Each message says whether it holds any, so a copy of a conversation needs no mark of its own.
"""

from collections.abc import Iterable

from agents.models import Message
from jobs.models import Run
from jobs.registry import JOBS
from jobs.runs import exposure


def has_private_messages(runs: Iterable[Run]) -> bool:
    return Message.objects.filter(conversation__speakers__run__in=runs, private=True).exists()


def has_private_outcome(run: Run) -> bool:
    return not (run.kind in JOBS and JOBS[run.kind].knows_only_messages) or has_private_messages([run])


def has_private_state(run: Run) -> bool:
    """A task's state is as private as the run that saved it. One that a person set is like a prompt.

    If that run has been deleted, the task's mark tells whether a stranger could have had a hand in it.
    """
    savers = Run.objects.filter(task=run.task_id, status=Run.Status.SUCCEEDED, dry_run=False)
    saver = savers.filter(new_state__isnull=False).only("kind").order_by("created_at").last()
    return has_private_outcome(saver) if saver else bool(exposure.mark_of(run.task_id))
