"""The `command` job: a program on the host."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Annotated

from django.utils import timezone
from pydantic import Field, StringConstraints

from jobs.broker.places import COMMANDS
from jobs.files import uploads
from jobs.files.lookup import workspace_of
from jobs.files.workspace import Workspace
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.processes.environment import left_out
from jobs.processes.programs import has_command, run_process, turn_to_run
from jobs.registry import job
from jobs.rights import HOST_PERMISSION
from jobs.runs import exposure
from jobs.runs.timeouts import time_limit
from jobs.schemas import Schema, Seconds
from jobs.threads import uncancelled
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

Word = Annotated[str, StringConstraints(max_length=30_000)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[^=]+$", max_length=1000)]


class CommandInput(Schema):
    argv: list[Word] = Field(min_length=1, description="The program and its arguments. No shell reads them.")
    timeout: Seconds | None = Field(default=None, description="300 by default. The task's holds too.")
    env: dict[VariableName, Word] = Field(default_factory=dict)
    cwd: str | None = Field(default=None, description="By default the home folder of the worker's user.")


class CommandResult(Schema):
    exit_code: int | None
    stdout: str
    stderr: str


def _pool_of(run: Run) -> str:
    """A child needs no place, or it could deadlock with a parent command that holds one. A map holds none."""
    return "" if run.parent_id and not run.map_id else COMMANDS


def _stage_files(run: Run) -> Workspace | None:
    """Only a stage of a pipeline is told of its workspace, so that no other run leaves an empty folder."""
    hands_on = run.task and run.task.triggers.filter(files=True).exists()
    has_files = any("files" in each for each in run.context.get("items", ()))
    return workspace_of(run) if hands_on or has_files or run.context.keys() & {"files", "item"} else None


def _mark_files(run: Run, files: Workspace) -> bool:
    """Mark whatever the program may write. Return whether that is as free of a model's words as an upload."""
    if is_first_hand := exposure.is_first_hand(run) and not exposure.mark_of(files.id):
        uploads.expect_from_host(files)
    else:
        exposure.Spread.between(run, files.id).apply()
    return is_first_hand


@asynccontextmanager
async def _handing_over_files(attempt: Attempt) -> AsyncIterator[dict[str, str]]:
    """Yield the variable that names the workspace, if the program gets one."""
    if not (files := await query(_stage_files, attempt.run)):
        yield {}
        return
    began, is_first_hand = timezone.now(), await attempt.write(_mark_files, attempt.run, files)
    yield {"NIGHTCREW_WORKSPACE": str(await uncancelled(files.made))}
    if is_first_hand:
        await attempt.write(uploads.adopt, files, await uncancelled(uploads.written_since, files, began))


@job(
    "command",
    permission=HOST_PERMISSION,
    times_itself=True,
    has_begun=has_command,
    pool=_pool_of,
    exposes=lambda run: "a command on the host",
    first_hand=True,
)
async def run_command(attempt: Attempt, input: CommandInput) -> CommandResult:
    timeout = time_limit(attempt.run, input.timeout, 300)
    for name in left_out(attempt.run):
        text = f"{name} is not set, since it is too large. Read it from GET runs/{attempt.run.pk}/context/."
        await attempt.write(attempt.run.record, "warning", text=text)
    place = turn_to_run(attempt) if _pool_of(attempt.run) else nullcontext()
    async with place, _handing_over_files(attempt) as variable:
        ended = await run_process(
            attempt, input.argv, timeout=timeout, cwd=input.cwd, env=variable | input.env
        )
    result = CommandResult(exit_code=ended.exit_code, stdout=ended.stdout, stderr=ended.stderr)
    if ended.code:
        raise Failed(ended.code, f"{input.argv[0]} {ended.failure}", result)
    return result
