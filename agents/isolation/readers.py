"""Running readers: limited subprocesses that parse untrusted input, which may crash or exhaust them."""

import asyncio
import contextlib
import json
import logging
import os
import subprocess
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

import jobs.text
from agents.isolation.limited import MEMORY_BYTES
from agents.isolation.refusal import REFUSAL
from jobs import extras
from jobs.conf import conf
from jobs.processes.sandbox import isolation
from jobs.worker.capacity import place_among

logger = logging.getLogger(__name__)

LIMITED = Path(__file__).with_name("limited.py")
PACKAGE = Path(__file__).parents[1]
START = f"import sys; sys.path.append({str(PACKAGE.parent)!r}); from {{}} import main; main(*sys.argv[1:])"
SCHEMA_SECONDS, OFFICE_SECONDS = 10, 30
NEEDS = {  # their extras
    "agents.isolation.office": "office",
    "agents.isolation.workbooks": "office",
    "agents.isolation.pdf.parser": "pdf",
}
PATIENCE = 4  # seconds on the clock for each of CPU


class Unreadable(Exception):
    """The input cannot be read. The message follows its name in a sentence: "is damaged"."""


async def run_reader(
    module: str, *arguments: str, given: bytes | BinaryIO, seconds: int, into: BinaryIO | None = None
) -> bytes:
    """Run a module's `main`, in the sandbox if there is one. It needs no file but those that it is handed."""
    if module in NEEDS and (problem := extras.missing(NEEDS[module])):
        raise Unreadable(f"cannot be read here. {problem.removesuffix('.')}")
    walls = [] if conf.sandbox == "none" else await asyncio.to_thread(_walls)
    async with place_among("readers"):
        return await run_limited([*walls, *main_of(module), *arguments], given, seconds, into)


async def text_of_office(file: bytes | BinaryIO) -> str:
    return (await run_reader("agents.isolation.office", given=file, seconds=OFFICE_SECONDS)).decode()


async def faults_in(value: object, schema: object) -> list[str]:
    """Validate against a user's JSON Schema, whose `pattern` can take unbounded time."""
    given = json.dumps([schema, value]).encode()
    return list(
        json.loads(await run_reader("agents.isolation.validator", given=given, seconds=SCHEMA_SECONDS))
    )


async def run_limited(
    argv: Sequence[str], given: bytes | BinaryIO, seconds: int, into: BinaryIO | None = None
) -> bytes:
    """Run a program with limits, and return its output. It dies on cancellation, or with the worker."""
    line = [sys.executable, "-I", "-S", str(LIMITED), str(os.getpid()), str(seconds), *argv]
    content, source = (given, PIPE) if isinstance(given, bytes) else (None, given)
    process = await asyncio.create_subprocess_exec(
        *line, stdin=source, stdout=into or PIPE, stderr=PIPE, env=_variables(), start_new_session=True
    )
    try:
        async with asyncio.timeout(PATIENCE * seconds):
            output, complaint = await process.communicate(content)
    except TimeoutError:
        raise Unreadable(f"takes more than {PATIENCE * seconds} s to read") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode == REFUSAL:
        raise Unreadable(complaint.decode(errors="replace").strip().rpartition("\n")[2])
    if process.returncode:
        logger.warning("A reader exited with %s: %r", process.returncode, complaint[-1000:])
        raise Unreadable(f"is damaged, or takes more than {allowance(seconds)} to read")
    return output


def allowance(seconds: int) -> str:
    return f"{seconds} s of CPU or {MEMORY_BYTES // 2**30} GiB of memory"


def main_of(module: str) -> list[str]:
    """Return the command line for a module's `main`, ignoring PYTHONPATH and the working folder."""
    return [sys.executable, "-I", "-c", START.format(module)]


def _variables() -> dict[str, str]:
    tesseracts = {name: os.environ[name] for name in ["TESSDATA_PREFIX"] if name in os.environ}
    return {"LANG": "C.UTF-8", "OMP_THREAD_LIMIT": "1", **tesseracts}


@cache
def _walls() -> list[str]:
    """Return the sandbox's command-line prefix, or [] if bubblewrap cannot run this Python."""
    line = isolation()
    shown = {sys.base_prefix, sys.prefix, str(PACKAGE), *jobs.text.__path__}
    for path in sorted(shown - {"/usr", "/usr/local"}):
        line += ["--ro-bind", path, path]
    trial = [*line, sys.executable, "-I", "-c", "import selectolax"]
    try:
        subprocess.run(trial, stdout=DEVNULL, stderr=DEVNULL, env=_variables(), timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        logger.warning(
            "Pages and PDFs will be parsed without a sandbox, since bubblewrap does not work here."
        )
        return []
    return line
