"""The tools that delegate work, and that stop or message a background job."""

from typing import Annotated, Any
from uuid import UUID

import pydantic
from pydantic import Field

from agents.conversations.turns import follow_up
from agents.models import Agent, Assignment
from agents.runtime.children import send, started
from agents.runtime.job import AgentInput
from agents.tools.registry import Call, Output, ToolError, tool
from jobs.kinds.maps.job import MapInput
from jobs.kinds.maps.results import result_names
from jobs.models import Run
from jobs.runs import exposure, lifecycle
from jobs.schemas import Text

MAX_DEPTH, MAX_AT_ONCE = 3, 8


@tool(effect="local", impersonal=True, repeatable=True, exposes=False, activity="Aborting a job")
async def abort_job(call: Call, id: UUID) -> str:
    """Abort one of this conversation's background jobs or commands."""

    def abort() -> str:
        run = Run.objects.filter(pk=id, assignment__steers=call.conversation).first()
        if run is None:
            raise ToolError(f"This conversation has no job {id}.")
        lifecycle.abort(run, "Aborted by the agent.")
        return f"The job had already ended: {run.status}." if run.ended else "The job is aborted."

    return await call.attempt.write(abort)


@tool(effect="local", impersonal=True, exposes=False, activity="Sending a job a follow-up")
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


@tool(effect="local", impersonal=True, repeatable=True, exposes=False, activity="Delegating")
async def delegate(
    call: Call,
    prompt: Annotated[Text, Field(description="It must stand alone, and say what to report back.")],
    agent: Annotated[str | None, Field(description="By default, a fresh copy of yourself.")] = None,
) -> Output:
    """Have an agent do a piece of work in the background. It shares your files, and sees nothing else.

    The answers of those that you send in one reply come together, as messages.
    """
    return started(await call.attempt.write(_send, call, prompt, agent))


def _send(call: Call, prompt: str, agent: str | None) -> Run:
    if sent := call.attempt.run.children.filter(key=call.key).first():
        return sent
    out = Run.objects.live().filter(
        assignment__steers=call.conversation, assignment__sent_by_reply__isnull=False
    )
    if out.count() >= MAX_AT_ONCE:
        raise ToolError(f"Only {MAX_AT_ONCE} delegates can be out at once. Wait for their answers.")
    run = send(call, "agent", _handed_down(call, agent, prompt=prompt))
    Assignment.objects.filter(run=run).update(sent_by_reply=int(call.key.partition(".")[0]))
    return run


@tool(effect="local", repeatable=True, private=True, files="write", exposes=False, activity="Starting a map")
async def map_rows(
    call: Call,
    prompt: Annotated[Text, Field(description="What to do with one row. It must stand alone.")],
    file: Annotated[Text, Field(description="CSV, JSON Lines or a workbook, in the workspace.")],
    agent: str | None = None,
    output_schema: dict[str, Any] | None = None,
    sheet: Text | None = None,
    workbook: Annotated[bool, Field(description="Write results.xlsx for a CSV file too.")] = False,
) -> Output:
    """Have a fresh agent work on each row of a file, in the background, and write results.csv."""
    rows = {"file": file, "sheet": sheet, "workbook": workbook}
    run = await call.attempt.write(_send_map, call, rows, agent, prompt=prompt, output_schema=output_schema)
    return started(run, f"Its results will be in {', '.join(result_names(run))}.")


def _send_map(call: Call, rows: dict[str, Any], agent: str | None, **asked: Any) -> Run:
    if sent := call.attempt.run.children.filter(key=call.key).first():
        return sent
    if Run.objects.live().filter(guard=call.attempt.run.guard, kind="map").exists():
        raise ToolError("Another map is at work here. Wait until it has ended.")
    try:
        shared = _handed_down(call, agent, **asked).model_dump(exclude_unset=True, exclude_none=True)
        return send(call, "map", MapInput(kind="agent", input=shared, **rows))
    except pydantic.ValidationError as error:
        raise ToolError(error.errors()[0]["msg"]) from None


def _handed_down(call: Call, agent: str | None, **asked: Any) -> AgentInput:
    """The input of an agent that may do no more than this one."""
    above = call.toolbox.agent_names(call.principal)
    if len(above) > MAX_DEPTH:
        raise ToolError(f"Work can be handed down only {MAX_DEPTH} times. Do this yourself.")
    if call.subject and agent not in (None, above[0]):
        raise ToolError("For a customer you can delegate only to a copy of yourself. Leave agent out.")
    if agent and not Agent.objects.named(agent, call.principal):
        known = Agent.objects.usable_by(call.principal).order_by("name").values_list("name", flat=True)[:50]
        raise ToolError(f"No agent is named {agent!r}. Choose from: {', '.join(known)}.")
    own = overrides_of(call.attempt.run)
    if agent and agent != above[0]:
        own.pop("instructions", None)
    return AgentInput(agent=agent or above[0], within=above, **asked, **own)


def overrides_of(run: Run) -> dict[str, Any]:
    """Return the run's own model and instructions, so that a delegate's prompt goes to the same model."""
    return {name: run.input[name] for name in ("model", "instructions") if run.input.get(name) is not None}
