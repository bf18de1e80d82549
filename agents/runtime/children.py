"""Starting background jobs from a tool call."""

from typing import Any

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from agents.catalog import ToolError
from agents.models import Assignment
from agents.tools.asides import with_aside
from agents.tools.registry import Call, Output
from jobs.db.rows import inserts
from jobs.db.statements import prepared
from jobs.models import Run
from jobs.models.run import LIVE
from jobs.starting import start

MAX_JOBS = 20
UNTIL_THEN = (
    "Do not guess at it or start the job again: "
    "if you have nothing else to do, say briefly what you have started and stop, and you will be woken."
)


async def start_job(call: Call, kind: str, input: BaseModel) -> Output:
    """Send out a job that will steer the conversation."""
    return started(await call.attempt.write(send, call, kind, input))


@prepared
def _sent(parent: Any, key: Any, guard: Any, conversation: Any) -> QuerySet[Run, Any]:
    """The call's own job, and the conversation's jobs that are out."""
    which = Q(parent=parent, key=key) | Q(guard=guard, status__in=LIVE)
    return Run.objects.filter(which, assignment__steers=conversation).values_list("pk", "parent", "key")


def send(call: Call, kind: str, input: BaseModel, awaited: bool = False) -> Run:
    """Start the call's job, or return the one that it started before it was interrupted."""
    parent, data = call.attempt.run, input.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    found = _sent(parent.pk, call.key, parent.guard, call.conversation.pk).run()
    for id, parent_id, key in found:
        if (parent_id, key) == (parent.pk, call.key):
            return Run.objects.select_related("assignment").get(pk=id)
    if len(found) >= MAX_JOBS:
        raise ToolError(f"Only {MAX_JOBS} jobs can be out at once. Wait for one to end, or abort one.")
    run = start(kind, data, principal=call.principal, parent=parent, key=call.key)
    inserts(Assignment, [Assignment(run=run, steers=call.conversation, awaited=awaited)]).store()
    return run


def started(run: Run, more: str = "") -> Output:
    text = f"Started {run.kind} job {run.pk}. Its outcome will come as a message."
    return with_aside(text, UNTIL_THEN, then=more and f" {more}")
