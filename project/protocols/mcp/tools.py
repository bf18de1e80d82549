"""The tools that a client sees. None answers a question or a proposal, since only a person may."""

from importlib.metadata import version
from typing import Annotated, Any, Literal
from uuid import UUID

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent, ToolAnnotations
from pydantic import Field

from agents.catalog import SUBAGENTS, TOOLS
from agents.isolation.images import image_at
from jobs.files.workspace import FileError
from jobs.text.excerpts import head_and_tail
from project.api.support.client import cursor_after
from project.protocols.caller import Json, given
from project.protocols.mcp import results, runs
from project.protocols.mcp.server import StrictServer, caller_of, in_thread

INSTRUCTIONS = (
    "Nightcrew runs AI agents in the background. Starting work returns a run's id at once, and the work goes "
    "on whether or not you stay connected. Call get_run with `wait` until the run has ended. A change that "
    "needs approval is only proposed: give the person its link, since you cannot approve it."
)
INSTRUCTIONS_SHOWN = 400

server = StrictServer(
    "nightcrew",
    title="Nightcrew",
    instructions=INSTRUCTIONS,
    version=version("nightcrew"),
    log_level=None,
    subscriptions=False,
)

READS_SETTINGS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# A run's text may come from anywhere, and a client decides by this hint whether to trust an answer.
READS_WORK = ToolAnnotations(read_only_hint=True, open_world_hint=True)


def _changes(*, destructive: bool, idempotent: bool, open_world: bool) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=False,
        destructive_hint=destructive,
        idempotent_hint=idempotent,
        open_world_hint=open_world,
    )


# An agent's grants may overwrite things.
STARTS_WORK = _changes(destructive=True, idempotent=False, open_world=True)

AgentName = Annotated[str | None, Field(description="From list_agents. Leave it out for the default one.")]
Prompt = Annotated[str, Field(description="All that it needs to know: it sees nothing of your conversation.")]
RunId = Annotated[UUID, Field(description="A run's id.")]
DryRun = Annotated[bool, Field(description="Reads are real, and changes are only recorded.")]
Key = Annotated[str | None, Field(description="A repeat with the same key returns the first call's run.")]
Cursor = Annotated[str | None, Field(description="From the last answer, for the next page.")]
Status = Literal["queued", "running", "waiting", "succeeded", "failed", "aborted", "skipped"]


@server.tool(title="List agents", annotations=READS_SETTINGS)
async def list_agents(context: Context) -> results.Crew:
    """List the agents that start_agent takes, and the sub-agents that start_subagent takes."""
    caller = caller_of(context)
    agents = [
        {
            "name": each["name"],
            "instructions": head_and_tail(each.get("instructions", ""), INSTRUCTIONS_SHOWN),
        }
        for each in await in_thread(caller.agents)
    ]
    subagents = [
        {"kind": kind, "description": TOOLS[kind].description, "input_schema": TOOLS[kind].parameters}
        for kind in ([] if caller.subjects_token else sorted(SUBAGENTS))
    ]
    return results.Crew.model_validate({"agents": agents, "subagents": subagents})


@server.tool(title="Start an agent", annotations=STARTS_WORK)
async def start_agent(
    context: Context,
    prompt: Prompt,
    agent: AgentName = None,
    output_schema: Annotated[Json | None, Field(description="A JSON Schema for the result's output.")] = None,
    dry_run: DryRun = False,
    idempotency_key: Key = None,
) -> results.RunSummary:
    """Hand work to an agent, in the background. Returns the run at once: get_run gives its result."""
    input = given({"prompt": prompt, "agent": agent, "output_schema": output_schema})
    return await _start(context, "agent", input, dry_run, idempotency_key)


@server.tool(
    title="Start a sub-agent", annotations=_changes(destructive=False, idempotent=False, open_world=True)
)
async def start_subagent(
    context: Context,
    kind: Annotated[str, Field(description="Such as research, pdf, demo or visual.")],
    input: Annotated[Json, Field(description="As the kind's input_schema in list_agents says.")],
    idempotency_key: Key = None,
) -> results.RunSummary:
    """Have a question researched, a PDF read, a page built or a picture drawn. Returns the run at once."""
    if kind not in SUBAGENTS:
        raise ToolError(f"No sub-agent is named {kind!r}. Choose from: {', '.join(sorted(SUBAGENTS))}.")
    return await _start(context, kind, input, False, idempotency_key)


async def _start(
    context: Context, kind: str, input: Json, dry_run: bool, key: str | None
) -> results.RunSummary:
    asked = {"kind": kind, "input": input, "dry_run": dry_run, "metadata": {"source": "mcp"}}
    return results.RunSummary(**await _send(context, "POST", "run-list", asked, key))


@server.tool(title="Get a run", annotations=READS_WORK)
async def get_run(
    context: Context,
    id: RunId,
    wait: Annotated[float, Field(ge=0, le=60, description="Seconds to wait for its end. 45 suits.")] = 0,
) -> results.RunDetails:
    """Read a run: its status, its result, what it did, and what waits for a person."""
    run = await in_thread(runs.details, caller_of(context), id)
    if run.finished_at or not wait:
        return run
    await runs.wait_for_end(id, wait, lambda waited, doing: context.report_progress(waited, message=doing))
    return await in_thread(runs.details, caller_of(context), id)


@server.tool(title="List runs", annotations=READS_SETTINGS)
async def list_runs(
    context: Context,
    task: str | None = None,
    status: Status | None = None,
    limit: Annotated[int, Field(ge=1, le=100)] = 20,
    cursor: Cursor = None,
) -> results.Runs:
    """List runs, newest first, without their results."""
    query = {"task": task, "status": status, "limit": limit, "cursor": cursor}
    page = await _send(context, "GET", "run-list", query)
    return results.Runs(runs=page["results"], cursor=cursor_after(page))


@server.tool(title="Abort a run", annotations=_changes(destructive=True, idempotent=True, open_world=False))
async def abort_run(context: Context, id: RunId) -> results.RunSummary:
    """Abort a run and all that it has started. It may still be stopping when this returns."""
    return results.RunSummary(**await _send(context, "POST", "run-abort", pk=id))


@server.tool(title="List a run's files", annotations=READS_WORK)
async def list_files(context: Context, id: RunId, cursor: Cursor = None) -> results.Files:
    """List the files in a run's workspace."""
    return await in_thread(runs.files, caller_of(context), id, cursor)


# Some clients drop an image that comes beside structured content, and an output schema would require that.
@server.tool(title="Read a run's file", annotations=READS_WORK, structured_output=False)
async def read_file(
    context: Context,
    id: RunId,
    path: str,
    offset: Annotated[int, Field(ge=0, description="In characters.")] = 0,
) -> CallToolResult:
    """Read a text or an image from a run's workspace. Read on in a long text at `next_offset`."""
    files = await in_thread(runs.workspace, caller_of(context), id)
    try:
        image = await image_at(files, path)
    except FileError as error:
        raise ToolError(str(error)) from None
    file = await in_thread(runs.file_content, files, id, path, offset)
    content: list[ContentBlock] = [TextContent(text=file.model_dump_json())]
    content += [ImageContent(data=image["data"], mime_type=image["media_type"])] if image else []
    return CallToolResult(content=content, structured_content=None if image else file.model_dump())


@server.tool(title="List tasks", annotations=READS_SETTINGS)
async def list_tasks(context: Context, cursor: Cursor = None) -> results.Tasks:
    """List the saved tasks, with their schedules."""
    page = await _send(context, "GET", "task-list", {"cursor": cursor})
    return results.Tasks(tasks=page["results"], cursor=cursor_after(page))


@server.tool(title="Run a task", annotations=STARTS_WORK)
async def run_task(
    context: Context,
    name: str,
    input: Annotated[Json | None, Field(description="Merged over the task's, for this run.")] = None,
    dry_run: DryRun = False,
    idempotency_key: Key = None,
) -> results.RunSummary:
    """Run a saved task now. Returns the run at once: get_run gives its result."""
    asked = {"input": input, "dry_run": dry_run}
    return results.RunSummary(**await _send(context, "POST", "task-run", asked, idempotency_key, name=name))


@server.tool(title="Schedule a task", annotations=STARTS_WORK)
async def schedule_task(
    context: Context,
    name: Annotated[str, Field(description="A new name, such as morning-digest.")],
    prompt: Prompt,
    cron: Annotated[str | None, Field(description="To repeat, such as 30 7 * * 1-5.")] = None,
    at: Annotated[str | None, Field(description="To run once, such as 2031-01-31T07:30:00+01:00.")] = None,
    timezone: Annotated[str | None, Field(description="Of `cron`, such as Europe/Berlin.")] = None,
    agent: AgentName = None,
) -> results.Task:
    """Save a task that gives an agent this prompt on a schedule. Give one of `cron` and `at`."""
    if bool(cron) == bool(at):
        raise ToolError("Give one of cron and at.")
    work = {"name": name, "kind": "agent", "input": given({"prompt": prompt, "agent": agent})}
    when = {"cron": cron or None, "at": at or None, "timezone": timezone}
    return results.Task(**await _send(context, "POST", "task-list", work | when))


@server.tool(
    title="Pause or resume a task", annotations=_changes(destructive=True, idempotent=True, open_world=True)
)
async def pause_task(context: Context, name: str, paused: bool = True) -> results.Task:
    """Pause a task's schedule, and skip its scheduled runs that have not begun. Or resume it."""
    return results.Task(**await _send(context, "PATCH", "task-detail", {"paused": paused}, name=name))


async def _send(context: Context, *request: Any, **in_path: object) -> Any:
    return await in_thread(caller_of(context).send, *request, **in_path)
