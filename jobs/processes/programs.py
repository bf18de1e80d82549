"""Running a program on the host for a run."""

import asyncio
import contextlib
import os
import shutil
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.utils import timezone

from jobs.models import Command, Run
from jobs.outcomes import Failed
from jobs.processes.environment import environment_for
from jobs.processes.output import Recorder
from jobs.runs.commit import Changes
from jobs.runs.exposure import Spread
from jobs.text.masks import masked
from jobs.text.storable import storable
from jobs.worker.attempt import Attempt
from jobs.worker.capacity import place_among
from jobs.worker.database import query

WARDEN = Path(__file__).with_name("warden.py")
STDERR_QUOTED = 1_000
SECONDS_TO_DIE = 10


class MissingProgram(Failed):
    def __init__(self, message: str) -> None:
        super().__init__("not_configured", message)


@dataclass(frozen=True)
class Ended:
    exit_code: int | None  # None if it was stopped
    stdout: str
    stderr: str
    timeout: float
    excess: str = ""  # the limit that it exceeded, in words

    @property
    def code(self) -> str:
        """The run's error code for this ending, or "" if the program succeeded."""
        return "limit" if self.excess else {None: "timeout", 0: ""}.get(self.exit_code, "exit")

    @property
    def failure(self) -> str:
        """How it failed, worded to follow the program's name: "exited with 2. ..."."""
        how = {
            "limit": f"was stopped for {self.excess}",
            "timeout": f"ran past {self.timeout:g} s",
        }.get(self.code, f"exited with {self.exit_code}")
        return f"{how}. {self.stderr.strip()[-STDERR_QUOTED:]}".strip()


@dataclass(frozen=True)
class Confinement:
    """What is particular to a command in the sandbox. Its time also counts against the run's budgets."""

    watch: Callable[[int], Awaitable[str]]  # given its process id, returns the limit that it has passed
    spread: Spread  # stored as it starts, and as it ends


def folder_at(cwd: str | None) -> Path:
    return Path.home() / os.path.expanduser(cwd or "")  # noqa: PTH111  Path's raises for an unknown user


def under_warden(
    argv: Sequence[str], cwd: str | None, path: str | None, timeout: float, longest_line: int = 0
) -> tuple[list[str], Path]:
    """The command line that runs `argv` under a warden, and its folder."""
    folder = folder_at(cwd)
    if not os.path.isdir(folder):  # noqa: PTH112  Path's raises for a name that is too long
        raise Failed("input", f"cwd: {folder} is not a folder on {socket.gethostname()}.")
    if not shutil.which(folder / argv[0] if "/" in argv[0] else argv[0], path=path):
        raise MissingProgram(
            f"There is no program {argv[0]!r} on {socket.gethostname()}, or it is not executable."
        )
    # The warden's own time limit is for when the worker is frozen.
    orders = os.getpid(), timeout + SECONDS_TO_DIE, longest_line
    return [sys.executable, "-I", str(WARDEN), *map(str, orders), *argv], folder


async def run_process(
    attempt: Attempt,
    argv: Sequence[str],
    *,
    timeout: float,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    on_stdout: Callable[[str], None] | None = None,
) -> Ended:
    """Run a program, and leave none of its processes behind, even if cancelled.

    `on_stdout` gets that stream piece by piece, masked, in place of the timeline.
    """
    environment = await query(environment_for, attempt.run, attempt.fence)
    variables = environment.variables | dict(env or {})
    line, folder = under_warden(argv, cwd, variables.get("PATH"), timeout)
    return await launch(
        Recorder(attempt, environment.secrets, on_stdout), line, argv, folder, variables, stdin, timeout
    )


async def launch(
    recorder: Recorder,
    line: Sequence[str],
    shown: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    stdin: str,
    timeout: float,
    confinement: Confinement | None = None,
) -> Ended:
    """Run a command line from `under_warden`, recorded as `shown`."""
    spread = confinement.spread if confinement else None
    attempt, exit_code = recorder.attempt, None
    await attempt.proceed()
    name = masked(shown[2]) if shown[1:2] == ["-c"] and shown[2:] else shown[0]
    command = Command(run=attempt.run, argv=storable(shown), cwd=str(folder), host=socket.gethostname())
    await attempt.commit(Changes(activity=f"Running {name}", command=command, spread=spread))
    try:
        process = await asyncio.create_subprocess_exec(
            *line, cwd=folder, env=variables, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
        watch = confinement.watch(process.pid) if confinement else asyncio.Future[str]()
        exit_code, excess = await _attend(process, stdin, recorder, timeout, watch)
    finally:
        command.exit_code, command.output_bytes, command.finished_at = (
            exit_code,
            recorder.size,
            timezone.now(),
        )
        seconds = (command.finished_at - command.started_at).total_seconds() if confinement else 0
        await attempt.commit(Changes(recorder.take_events(), seconds=seconds, command=command, spread=spread))
    return Ended(exit_code, str(recorder.kept["stdout"]), str(recorder.kept["stderr"]), timeout, excess)


async def _attend(
    process: Process, stdin: str, recorder: Recorder, timeout: float, watch: Awaitable[str]
) -> tuple[int | None, str]:
    assert process.stdin
    process.stdin.write(stdin.encode())
    process.stdin.close()
    streams = recorder.read("stdout", process.stdout), recorder.read("stderr", process.stderr)
    ending, reporting = asyncio.gather(*streams, process.wait()), asyncio.create_task(recorder.report())
    watching = asyncio.ensure_future(watch)
    try:
        either: list[asyncio.Future[Any]] = [ending, watching, recorder.log_error]
        await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if recorder.log_error.done():
            raise recorder.log_error.result()
        return ending.result()[-1] if ending.done() else None, watching.result() if watching.done() else ""
    finally:
        reporting.cancel()
        watching.cancel()
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await asyncio.wait(
            [asyncio.gather(ending, process.wait(), return_exceptions=True)], timeout=SECONDS_TO_DIE
        )
        ending.cancel()


def has_command(run: Run) -> bool:
    return run.commands.exists()


@contextlib.asynccontextmanager
async def turn_to_run(attempt: Attempt) -> AsyncIterator[None]:
    """Wait for a place among the worker's commands. Until then, a shutdown may hand the run over."""
    resumable, attempt.resumable = attempt.resumable, True
    async with place_among("commands"):
        await attempt.proceed()
        attempt.resumable = resumable
        yield
