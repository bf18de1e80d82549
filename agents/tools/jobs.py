"""Tools' dealings with background jobs."""

from uuid import UUID

from pydantic import BaseModel

from agents.starting import follow_up, send_out
from agents.tools.registry import Call, ToolError, tool
from jobs import exposure, lifecycle
from jobs.models import Run
from jobs.schemas import Text

MAX_JOBS = 20


async def start_job(call: Call, kind: str, input: BaseModel) -> str:
    """Send out a job that will steer the conversation."""
    return started(await call.attempt.write(send, call, kind, input))


def send(call: Call, kind: str, input: BaseModel, awaited: bool = False) -> Run:
    """A call that is run again sends no second job."""
    parent, data = call.attempt.run, input.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if sent := parent.children.filter(key=call.key).first():
        return sent
    out = Run.objects.live().filter(guard=parent.guard, assignment__steers=call.conversation)
    if out.count() >= MAX_JOBS:
        raise ToolError(f"Only {MAX_JOBS} jobs can be out at once. Wait for one to end, or abort one.")
    return send_out(
        kind,
        data,
        steers=call.conversation,
        awaited=awaited,
        principal=call.principal,
        parent=parent,
        key=call.key,
    )


def started(run: Run) -> str:
    return f"Started {run.kind} job {run.pk}. Its outcome will come as a message."


@tool(effect="local", repeatable=True, activity="Aborting a job")
async def abort_job(call: Call, id: UUID) -> str:
    """Abort one of this conversation's background jobs."""

    def abort() -> str:
        run = Run.objects.filter(pk=id, assignment__steers=call.conversation).first()
        if run is None:
            raise ToolError(f"This conversation has no job {id}.")
        lifecycle.abort(run, "Aborted by the agent.")
        return f"The job had already ended: {run.status}." if run.ended else "The job is aborted."

    return await call.attempt.write(abort)


@tool(effect="local", activity="Sending a job a follow-up")
async def message_job(call: Call, id: UUID, text: Text) -> str:
    """Tell a sub-agent that you have started, and that is still at work, something more."""

    def tell() -> None:
        # Not a job that a person has started here, which may have rights that this agent lacks.
        run = Run.objects.filter(pk=id, parent__assignment__speaks_in=call.conversation).first()
        if run is None:
            raise ToolError(f"You have started no job {id}.")
        follow_up(
            run,
            text,
            exposure.mark_of(call.conversation.pk),
            speaker="the agent that started you",
            source="job",
        )

    await call.attempt.write(tell)
    return "It will read that before its next step."
