"""Running git on the host, with none of the host's configuration or variables."""

import asyncio
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from contextlib import suppress

from agents.catalog import NoEffect, ToolError

MAX_OUTPUT_BYTES = 100_000_000
SAID_BYTES = 2_000  # of what git says about a failure
SECONDS_TO_DIE = 2
VARIABLES = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "http",  # to the relay
    "GIT_ALLOC_LIMIT": "1g",
}


class GitFailed(ToolError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


async def git(variables: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> str:
    """Return git's output. If this is cancelled, git is ended with all that it has started."""
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            env={"PATH": os.environ.get("PATH", os.defpath), **VARIABLES, **variables},
            cwd="/",
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise NoEffect("git is not installed on the server. Install version 2.32 or later.") from None
    assert process.stdin
    process.stdin.write(stdin)
    process.stdin.close()
    complaining = asyncio.create_task(_end_of(process.stderr))
    try:
        output, said = await _all_of(process.stdout), await complaining
        if await process.wait():
            raise GitFailed(f"git failed: {said.strip()}", output)
        return output
    finally:
        complaining.cancel()
        if process.returncode is None:
            await _end(process)


async def _all_of(stream: asyncio.StreamReader | None) -> str:
    output = bytearray()
    while stream and (chunk := await stream.read(1 << 16)):
        output += chunk
        if len(output) > MAX_OUTPUT_BYTES:
            raise NoEffect(f"It is too large: git wrote more than {MAX_OUTPUT_BYTES // 10**6} MB about it.")
    return output.decode(errors="backslashreplace")


async def _end_of(stream: asyncio.StreamReader | None) -> str:
    end = b""
    while stream and (chunk := await stream.read(1 << 16)):
        end = (end + chunk)[-SAID_BYTES:]
    return end.decode(errors="replace")


async def _end(process: Process) -> None:
    """At SIGTERM, git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, TimeoutError):
            os.killpg(process.pid, number)
            await asyncio.wait_for(process.wait(), SECONDS_TO_DIE)
