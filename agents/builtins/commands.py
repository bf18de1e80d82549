"""The tools for commands in the sandbox. Each command is a `shell` run of its own."""

import asyncio
from datetime import timedelta
from typing import Annotated
from uuid import UUID

from django.utils import timezone
from pydantic import Field

from agents.builtins.shell import Script, ShellInput, Timeout
from agents.conversations.knowledge import loaded_skills
from agents.conversations.workspaces import commands_in
from agents.models import Assignment
from agents.runtime.children import send, started
from agents.schemas import JUST_TEXT
from agents.search.folders import collections_for
from agents.tools.registry import Call, Output, ToolError, tool
from agents.tools.rights import Rights, wants_network
from jobs.conf import conf
from jobs.files.logs import log_path
from jobs.models import Run
from jobs.outcomes import Wait
from jobs.processes.sandbox import LOGS
from jobs.processes.shell import OUTPUT_LENGTH
from jobs.runs import lifecycle
from jobs.text.excerpts import head_and_tail
from jobs.worker.database import query
from jobs.worker.endings import wait_for_end

LINE_LENGTH, USUAL_LINES = 2_000, 200
SECONDS_IN_SLOT = 2  # after which the turn parks
NO_NETWORK = "\n[It had no network. That takes a permission, and a dry run never has it.]"

Start = Annotated[int, Field(description="The first line, from 1. Negative counts from the end.")]
Lines = Annotated[int, Field(ge=1, le=2000)]
Search = Annotated[str | None, Field(description="Only lines that hold this text, in any case.")]


@tool(effect="local", repeatable=True, files="write", exposes=False, activity="Running {command}")
async def run_command(
    call: Call,
    command: Script,
    why: Annotated[str, Field(max_length=500), JUST_TEXT] | None = None,
    background: bool = False,
    timeout: Timeout = None,
) -> Output | str:
    """Run bash in the workspace, whose files alone last. A slow command goes on in the background."""
    input = ShellInput(command=command, why=why, timeout=timeout)
    run, waits = await call.attempt.write(_send, call, input, background)
    if waits:
        run = await wait_for_end(run, min(SECONDS_IN_SLOT, conf.command_wait_seconds))
    if waits and not run.ended:
        raise Wait(run.created_at + timedelta(seconds=conf.command_wait_seconds))
    if not waits:
        return started(run)
    is_cut_off = not run.input["network"] and wants_network(call.toolbox.agents)
    outcome = _outcome(call, run) + (NO_NETWORK if run.error and is_cut_off else "")
    if run.result is None or run.result["exit_code"] is None:
        raise ToolError(outcome)
    return outcome


def _send(call: Call, input: ShellInput, background: bool) -> tuple[Run, bool]:
    """Under the guard, so the command's end finds it either awaited or in the background."""
    rights = Rights(call.principal, call.toolbox.agents, call.attempt.run.attended)
    network = rights.has_network and not call.attempt.run.dry_run
    skills = _skills_with_files(call) if call.conversation.loaded.get("skills") else []
    may_have_collections = all(agent.collections for agent in call.toolbox.agents)
    collections = list(map(str, collections_for(call.conversation))) if may_have_collections else []
    folders = {"skills": skills, "collections": collections}
    more = {"network": network} | {name: each for name, each in folders.items() if each}
    run = send(call, "shell", input.model_copy(update=more), awaited=not background)
    if not run.ended and timezone.now() >= run.created_at + timedelta(seconds=conf.command_wait_seconds):
        Assignment.objects.filter(run=run).update(awaited=False)
        return run, False
    return run, run.assignment.awaited


def _skills_with_files(call: Call) -> list[str]:
    with_files = loaded_skills(call.conversation).filter(files__isnull=False).distinct()
    return list(with_files.values_list("name", flat=True))


def _outcome(call: Call, run: Run) -> str:
    output = run.result["output"] if run.result else ""
    lines = [run.error["message"] if run.error else "The command exited with 0.", output]
    if len(output) > OUTPUT_LENGTH:
        reader = call.toolbox.offered("read_command_output")
        lines.append(f"[For the rest: {reader} with id {run.pk} and start or search, or {LOGS}/{run.pk}.log]")
    return "\n".join(filter(None, lines))


@tool(effect="read", files="read", exposes=False, activity="Checking a command")
async def check_command(
    call: Call, id: UUID, start: Start | None = None, lines: Lines | None = None, search: Search = None
) -> str:
    """See whether a command has ended, and its output so far. Do not poll: its end is announced.

    With start, lines or search, read numbered lines of its whole output.
    """
    if (start, lines, search) != (None, None, None):
        return await read_command_output(
            call, id, 1 if start is None else start, lines or USUAL_LINES, search
        )
    run = await query(_find, call, id)
    if run.result:
        return _outcome(call, run)
    state = run.error["message"] if run.error else f"The command is still {run.status}."
    return f"{state}\n{head_and_tail(await asyncio.to_thread(_log, run), OUTPUT_LENGTH)}".strip()


@tool(effect="read", files="read", exposes=False, activity="Reading a command's output")
async def read_command_output(
    call: Call, id: UUID, start: Start = 1, lines: Lines = USUAL_LINES, search: Search = None
) -> str:
    """Read numbered lines of a command's whole output."""
    run = await query(_find, call, id)
    return await asyncio.to_thread(_excerpt, run, start, lines, (search or "").lower())


def _excerpt(run: Run, start: int, count: int, search: str) -> str:
    lines = _log(run).removesuffix("\n").split("\n")
    shown: list[str] = []
    room = OUTPUT_LENGTH
    for index in range(max(0, start - 1 if start > 0 else len(lines) + start), len(lines)):
        if (at := lines[index].lower().find(search)) < 0:
            continue
        if len(shown) == count or room <= 0:
            return "\n".join([*shown, f"[There is more from line {index + 1}, of {len(lines)}.]"])
        begin = max(0, at - LINE_LENGTH // 2)
        end = "…" * (len(lines[index]) > begin + LINE_LENGTH)
        shown.append(f"{index + 1}: {'…' * bool(begin)}{lines[index][begin : begin + LINE_LENGTH]}{end}")
        room -= len(shown[-1])
    return "\n".join(shown) or f"No such line, among {len(lines)}."


@tool(effect="local", repeatable=True, exposes=False, activity="Stopping a command")
async def stop_command(call: Call, id: UUID) -> str:
    """End a command that is running in the background, and all of its processes."""

    def stop() -> str:
        run = _find(call, id)
        lifecycle.abort(run, "Stopped by the agent.")
        return f"The command had already ended: {run.status}." if run.ended else "The command is stopped."

    return await call.attempt.write(stop)


def _find(call: Call, id: UUID) -> Run:
    own = commands_in(call.conversation.workspace).filter(principal=call.attempt.run.principal_id)
    if run := own.filter(pk=id).first():
        return run
    raise ToolError(f"This conversation has no command {id}.")


def _log(run: Run) -> str:
    path = log_path(run)
    return path.read_bytes().decode(errors="replace") if path.exists() else ""
