"""A run's browser. It may be closed between two actions, and then comes back to where it was."""

import asyncio
import contextlib
import json
import shutil
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from django.conf import settings

from agents.browser.chromium import NO_SANDBOX, browser_problem, command_line
from agents.browser.policy import POLICY
from agents.tools.registry import ToolError
from jobs.processes.capacity import place_among
from jobs.processes.running import guarded
from jobs.processes.sandbox import VARIABLES

DRIVER = Path(__file__).with_name("driver.py")
START_SECONDS, ACTION_SECONDS, LIFE_SECONDS = 90, 20, 3600
IDLE_SECONDS, IDLE_SECONDS_IF_WANTED = 300, 5
ANSWER_BYTES = 20_000_000

Action = dict[str, Any]  # "do" names a method of the driver's Tab, and the rest are its arguments


class NoBrowser(Exception):
    """Its message says how to get one."""


class CutOff(Exception):
    """The page hung or crashed, and its browser is gone."""


@dataclass(frozen=True)
class View:
    problems: list[str]  # since the last view
    text: str
    controls: list[str]
    width: int
    height: int
    picture: str  # a JPEG in base64
    restored: bool


class Session:
    waiting: ClassVar[int] = 0  # for a place, in this worker

    def __init__(self) -> None:
        self._driver: Process | None = None
        self._held, self._turn = contextlib.AsyncExitStack(), asyncio.Lock()
        self._idling: asyncio.Task[None] | None = None

    async def perform(self, action: Action, past: Sequence[Action] = ()) -> View:
        """`past` is what led to the page's present state. It is done again if the browser has been closed."""
        async with self._in_use():
            restored = self._driver is None and bool(past)
            if self._driver is None:
                await self._open()
                for earlier in past:
                    await self._ask(earlier)
            answer = await self._ask(action)
        if "mistake" in answer:
            raise ToolError(answer["mistake"])
        return View(**answer, restored=restored)

    async def aclose(self) -> None:
        async with self._turn:
            self._stop_idling()
            await self._close()

    @contextlib.asynccontextmanager
    async def _in_use(self) -> AsyncIterator[None]:
        async with self._turn:
            self._stop_idling()
            try:
                yield
            except BaseException:  # its next answer might be to this action
                await self._close()
                raise
            self._idling = asyncio.create_task(self._close_when_idle())

    def _stop_idling(self) -> None:
        if self._idling:
            self._idling.cancel()

    async def _close_when_idle(self) -> None:
        idle = 0
        while idle < (IDLE_SECONDS_IF_WANTED if Session.waiting else IDLE_SECONDS):
            await asyncio.sleep(1)
            idle += 1
        async with self._turn:
            await self._close()

    async def _open(self) -> None:
        if problem := await asyncio.to_thread(browser_problem):
            raise NoBrowser(problem)
        await self._take_place()
        self._driver = await self._held.enter_async_context(_running_driver())
        try:
            failure = (await self._answer(START_SECONDS)).get("failure")
        except CutOff:
            failure = "it gave no answer"
        if failure:
            advice = NO_SANDBOX if "sandbox" in failure.lower() else "NIGHTCREW_CHROMIUM can name another."
            raise NoBrowser(f"Chromium did not start ({failure}). {advice}")

    async def _take_place(self) -> None:
        Session.waiting += 1
        try:
            await self._held.enter_async_context(place_among("browsers"))
        finally:
            Session.waiting -= 1

    async def _close(self) -> None:
        self._driver = None
        await asyncio.shield(self._held.pop_all().aclose())

    async def _ask(self, action: Action) -> dict[str, Any]:
        assert self._driver
        assert self._driver.stdin
        self._driver.stdin.write(f"{json.dumps(action)}\n".encode())
        return await self._answer(ACTION_SECONDS)

    async def _answer(self, seconds: float) -> dict[str, Any]:
        assert self._driver
        assert self._driver.stdout
        try:
            return dict(json.loads(await asyncio.wait_for(self._driver.stdout.readline(), seconds)))
        except TimeoutError:
            raise CutOff(f"The page hung: it did not respond for {seconds:g} s, and was cut off.") from None
        except ValueError:
            raise CutOff("The page crashed the browser. It may have run out of memory.") from None


@contextlib.asynccontextmanager
async def _running_driver() -> AsyncIterator[Process]:
    """Under a warden, which ends all of its processes when told to, or when the worker dies."""
    async with contextlib.AsyncExitStack() as cleanup:
        scratch = tempfile.mkdtemp(prefix="browser-")
        cleanup.push_async_callback(asyncio.to_thread, shutil.rmtree, scratch, ignore_errors=True)
        chromium = await asyncio.to_thread(command_line, scratch)
        driver = [sys.executable, "-I", str(DRIVER), POLICY, str(settings.SANDBOX_MEMORY_BYTES)]
        line, _ = guarded([*driver, *chromium], scratch, None, LIFE_SECONDS)
        process = await asyncio.create_subprocess_exec(
            *line,
            cwd=scratch,
            env=VARIABLES | {"HOME": scratch, "TMPDIR": scratch},
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            limit=ANSWER_BYTES,
            start_new_session=True,
        )
        cleanup.push_async_callback(_end, process)
        yield process


async def _end(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
    await process.communicate()
