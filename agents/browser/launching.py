"""The driver's process, and the folder that it works in."""

import asyncio
import contextlib
import shutil
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator

from django.conf import settings

from agents.browser.chromium import command_line
from agents.readers.running import main_of
from agents.readers.scratch import Scratch, finishing
from jobs.processes.running import guarded
from jobs.processes.sandbox import VARIABLES

LIFE_SECONDS = 3600
ANSWER_BYTES = 20_000_000


@contextlib.asynccontextmanager
async def running_driver(scratch: Scratch) -> AsyncIterator[Process]:
    """Under a warden, which ends all of its processes when told to, or when the worker dies."""
    async with contextlib.AsyncExitStack() as cleanup:
        folder = await finishing(_new_folder, scratch)
        cleanup.push_async_callback(asyncio.to_thread, shutil.rmtree, folder, ignore_errors=True)
        chromium = await asyncio.to_thread(command_line, folder)
        driver = [*main_of("agents.browser.driver"), str(settings.SANDBOX_MEMORY_BYTES)]
        line, _ = guarded([*driver, *chromium], folder, None, LIFE_SECONDS)
        process = await asyncio.create_subprocess_exec(
            *line,
            cwd=folder,
            env=VARIABLES | {"HOME": folder, "TMPDIR": folder},
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            limit=ANSWER_BYTES,
            start_new_session=True,
        )
        cleanup.push_async_callback(_end, process)
        yield process


def _new_folder(scratch: Scratch) -> str:
    """There it goes with the run, if the worker is killed."""
    scratch.root.mkdir(parents=True, exist_ok=True)
    return tempfile.mkdtemp(prefix="browser-", dir=scratch.root)


async def _end(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
    await process.communicate()
