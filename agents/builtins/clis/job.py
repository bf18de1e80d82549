"""The `agent_cli` job: Claude Code, Codex or Gemini CLI on the host."""

import os
from decimal import Decimal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import Field, StrictBool

from agents.builtins.clis import claude, codex, gemini
from agents.builtins.clis.stream import CutOff, Reader, following
from agents.builtins.clis.transcript import Program, ToolCall, Transcript
from agents.conversations.first_message import briefing
from agents.prompts import render
from jobs.accounting.holds import Hold
from jobs.conf import conf
from jobs.kinds.command import Word
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.processes.environment import environment_for
from jobs.processes.programs import STDERR_QUOTED, Ended, MissingProgram, folder_at, has_command, run_process
from jobs.registry import job
from jobs.rights import HOST_PERMISSION
from jobs.runs.timeouts import time_limit
from jobs.schemas import Schema, Seconds, Text
from jobs.text.masks import Masker
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.worker.reservations import reserve

# What is reserved from the budget for a CLI's run, whose real usage is known only later.
HELD_TOKENS, HELD_COST = 1_000_000, Decimal(5)
LIKELY_COST = Decimal("0.25")  # of its next calls. What it has spent is counted as it goes
CLIS = {each.program: each for each in (claude.CLI, codex.CLI, gemini.CLI)}


class CliInput(Schema):
    cli: Program
    prompt: Text
    cwd: str | None = Field(default=None, description="By default the home folder of the worker's user.")
    timeout: Seconds | None = Field(default=None, description="600 by default. The task's holds too.")
    extra_args: list[Word] = Field(default_factory=list, description="Only flags that the operator allows.")
    edit: StrictBool = Field(default=False, description="Whether it may change files in its folder.")


class CliResult(Schema):
    text: str
    model: str | None
    tool_calls: list[ToolCall]


def check_extra_args(_: User, input: CliInput) -> None:
    """Refuse any word that is not an allowed flag, `flag=value`, or the value that follows such a flag."""
    if "*" in conf.cli_args:
        return
    for before, word in zip(["", *input.extra_args], input.extra_args, strict=False):
        is_value = before in conf.cli_args and not word.startswith("-")
        if not is_value and word.partition("=")[0] not in conf.cli_args:
            allowed = ", ".join(conf.cli_args) or "none"
            problem = f"{word[:100]!r} is not among the flags that NIGHTCREW_CLI_ARGS allows: {allowed}."
            raise ValidationError({"input": f"extra_args: {problem}"})


def _is_priced(run: Run) -> bool:
    return run.input.get("cli") in CLIS and CLIS[run.input["cli"]].reports_cost


@job(
    "agent_cli",
    permission=HOST_PERMISSION,
    times_itself=True,
    spends=True,
    is_priced=_is_priced,
    has_begun=has_command,
    exposes=lambda run: "an agent CLI",
    check=check_extra_args,
)
async def run_cli(attempt: Attempt, input: CliInput) -> CliResult:
    run, cli = attempt.run, CLIS[input.cli]
    await query(lambda: check_extra_args(run.principal, input))
    priced, unpriced = Hold(HELD_TOKENS, HELD_COST, 0, likely_cost=LIKELY_COST), Hold(HELD_TOKENS, None, 0)
    await reserve(attempt, priced if cli.reports_cost else unpriced, cli.program)
    environment = await query(environment_for, run, attempt.fence)
    reader = Reader(cli, transcript := Transcript(Masker(environment.secrets).mask))
    transcript.note_context(input.prompt)
    try:
        async with following(attempt, reader):
            ended = await _run(attempt, input, reader)
    except CutOff as limit:
        raise Failed("budget", f"{cli.program} was stopped. {limit}", _result(transcript)) from None
    if ended.exit_code != 0 or not transcript.succeeded:
        raise _failure(ended, reader, _result(transcript))
    return _result(transcript)


def _result(transcript: Transcript) -> CliResult:
    return CliResult(
        text=transcript.text, model=transcript.model, tool_calls=[*transcript.tool_calls.values()]
    )


async def _run(attempt: Attempt, input: CliInput, reader: Reader) -> Ended:
    cli = reader.cli
    try:
        return await run_process(
            attempt,
            [cli.program, *cli.arguments(input.edit, input.extra_args)],
            timeout=time_limit(attempt.run, input.timeout, 600),
            cwd=input.cwd,
            env={name: os.environ[name] for name in cli.login_variables if name in os.environ},
            stdin=await query(_prompt, attempt.run, input),
            on_stdout=reader.feed,
        )
    except MissingProgram as error:
        advice = f"Install it with `npm install -g {cli.package}`, and log in as the worker's user."
        raise MissingProgram(f"{error} {advice}") from None


def _prompt(run: Run, input: CliInput) -> str:
    folder = folder_at(input.cwd)
    return f"{render('agent_cli', folder=folder, edit=input.edit)}\n\n{briefing(run, input.prompt)}"


def _failure(ended: Ended, reader: Reader, result: CliResult) -> Failed:
    if ended.exit_code is None:
        code, how = "timeout", f"ran past {ended.timeout:g} s"
    elif ended.exit_code:
        code, how = "exit", f"exited with {ended.exit_code}"
    else:
        code, how = "error", "ended without a result" if reader.transcript.succeeded is None else "failed"
    said = [reader.transcript.error or reader.stray, ended.stderr.strip()[-STDERR_QUOTED:]]
    return Failed(code, "\n".join([f"{reader.cli.program} {how}.", *filter(None, said)]), result)
