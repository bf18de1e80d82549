"""Starting background jobs from a tool call."""

from pydantic import BaseModel

from agents.catalog import ToolError
from agents.models import Assignment
from agents.tools.registry import Call
from jobs.models import Run
from jobs.starting import start

MAX_JOBS = 20


async def start_job(call: Call, kind: str, input: BaseModel) -> str:
    """Send out a job that will steer the conversation."""
    return started(await call.attempt.write(send, call, kind, input))


def send(call: Call, kind: str, input: BaseModel, awaited: bool = False) -> Run:
    """Start the call's job, or return the one that it started before it was interrupted."""
    parent, data = call.attempt.run, input.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if sent := parent.children.filter(key=call.key).select_related("assignment").first():
        return sent
    out = Run.objects.live().filter(guard=parent.guard, assignment__steers=call.conversation)
    if out.count() >= MAX_JOBS:
        raise ToolError(f"Only {MAX_JOBS} jobs can be out at once. Wait for one to end, or abort one.")
    run = start(kind, data, principal=call.principal, parent=parent, key=call.key)
    Assignment.objects.create(run=run, steers=call.conversation, awaited=awaited)
    return run


def started(run: Run) -> str:
    return f"Started {run.kind} job {run.pk}. Its outcome will come as a message."
