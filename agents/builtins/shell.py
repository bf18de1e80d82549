"""The `shell` job: a command in the sandbox, with a workspace."""

from pathlib import Path
from typing import Annotated

from django.contrib.auth.models import User
from pydantic import Field

from agents.conversations.exposure import agents_over
from agents.conversations.knowledge import SKILLS
from agents.conversations.workspaces import sandbox_for
from agents.isolation.scratch import Scratch
from agents.models import Collection, Conversation, Skill, SkillFile
from agents.search.folders import COLLECTIONS, collections_of_job, mark_for_command
from jobs.broker.places import COMMANDS
from jobs.conf import conf
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.processes.programs import has_command
from jobs.processes.sandbox import Sandbox
from jobs.processes.shell import can_be_dry, require_right, run_confined
from jobs.registry import job
from jobs.runs import exposure
from jobs.runs.timeouts import time_limit
from jobs.schemas import Schema, Text, field_errors
from jobs.threads import uncancelled
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

MAX_SECONDS = 1800

Script = Annotated[Text, Field(max_length=100_000)]
Timeout = Annotated[float | None, Field(gt=0, le=MAX_SECONDS, description="Seconds.")]


class ShellInput(Schema):
    command: Script = Field(description="For bash. It starts in the workspace.")
    timeout: Timeout = None
    why: str | None = Field(default=None, max_length=500, description="For whoever reads the run.")
    network: bool = Field(default=False, description="Needs the permission jobs.use_sandbox_network.")
    skills: list[str] = Field(
        default_factory=list, max_length=20, description="Their files are in /skills/NAME."
    )
    collections: list[str] = Field(
        default_factory=list, max_length=20, description="Their files are in /collections/NAME."
    )


class ShellResult(Schema):
    exit_code: int | None
    output: str


def _check(principal: User, input: ShellInput) -> None:
    require_right(principal, input.network)
    with field_errors("input", "skills"):
        for name in input.skills:
            Skill.objects.require(name, principal)
    with field_errors("input", "collections"):
        for name in input.collections:
            Collection.objects.require(name, principal)


def _files_of(names: list[str], principal: User) -> dict[str, bytes]:
    skills = list(filter(None, (Skill.objects.named(name, principal) for name in names)))
    files = SkillFile.objects.filter(skill__in=skills).values_list("skill__name", "path", "content")
    return {f"{skill}/{path}": bytes(content) for skill, path, content in files}


def _lay_out(files: dict[str, bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        (folder / path).chmod(0o755 if content.startswith(b"#!") else 0o644)


def _limit_network(run: Run, sandbox: Sandbox) -> None:
    """A command keeps to its agents' hosts if its model or its workspace is exposed."""
    if not (sender := Conversation.objects.filter(steerers__run=run).first() if run.parent_id else None):
        return
    agents = agents_over(sender)
    if not all(agent.sandbox_network for agent in agents):
        sandbox.host_lists = [[]]
    elif exposure.mark_of(run.pk, sender.pk) or exposure.mark_of_files(sandbox.workspace.id):
        sandbox.host_lists = [agent.hosts for agent in agents] or [[]]
    sandbox.registries = bool(sandbox.host_lists) and {agent.sandbox_registries for agent in agents} == {True}


def _untrusted_source(run: Run) -> str:
    if run.input.get("network"):
        return "a command with the network"
    return "a command on the host" if conf.sandbox == "none" else ""


@job(
    "shell",
    times_itself=True,
    has_begun=has_command,
    pool=lambda run: COMMANDS,
    can_be_dry=lambda run: can_be_dry(run.input.get("network")),
    exposes=_untrusted_source,
    check=_check,
)
async def run_shell(attempt: Attempt, input: ShellInput) -> ShellResult:
    run = attempt.run
    timeout = min(time_limit(run, input.timeout, MAX_SECONDS), MAX_SECONDS)
    sandbox = await query(sandbox_for, run, input.network)
    collections = await query(collections_of_job, run, input.collections) if input.collections else []
    if collections:
        await attempt.write(mark_for_command, run, sandbox.workspace, collections)
    if input.network:
        await query(_limit_network, run, sandbox)
    if input.skills:
        sandbox.read_only = {SKILLS: (folder := Scratch(run.pk).root / "skills")}
        await uncancelled(_lay_out, await query(_files_of, input.skills, run.principal), folder)
    for each in collections:
        sandbox.read_only = {**sandbox.read_only, f"{COLLECTIONS}/{each}": await uncancelled(each.files.made)}
    ended = await run_confined(attempt, input.command, sandbox, timeout)
    if collections:  # for what was uploaded meanwhile
        await attempt.write(mark_for_command, run, sandbox.workspace, collections)
    result = ShellResult(exit_code=ended.exit_code, output=ended.stdout)
    if ended.code:
        raise Failed(ended.code, f"The command {ended.failure}", result)
    return result
