"""One Chromium and its driver. It waits for a place, does one thing at a time, and closes when idle."""

import asyncio
import contextlib
import json
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from typing import Any, ClassVar

from agents.isolation.browser.chromium import NO_SANDBOX, browser_problem, running_driver
from agents.isolation.scratch import Scratch
from jobs.processes.proxy import Proxy
from jobs.worker.capacity import place_among

START_SECONDS, ACTION_SECONDS = 90, 20
IDLE_SECONDS, IDLE_SECONDS_IF_WANTED = 300, 5

Action = dict[str, Any]  # "do" names a method of the driver's tab, and the rest are its arguments


class NoBrowser(Exception):
    """Its message says how to get one."""


class CutOff(Exception):
    """The page hung or crashed, and its browser is gone."""


class Browser:
    waiting: ClassVar[int] = 0  # for a place, in this worker

    def __init__(self, scratch: Scratch, proxy: Proxy | None = None) -> None:
        self._scratch, self._proxy = scratch, proxy
        self._driver: Process | None = None
        self._held, self._turn = contextlib.AsyncExitStack(), asyncio.Lock()
        self._idling: asyncio.Task[None] | None = None

    async def aclose(self) -> None:
        self._stop_idling()
        async with self._turn:
            await self._close()

    async def _put_away(self) -> None:
        async with self._turn:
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
        while idle < (IDLE_SECONDS_IF_WANTED if Browser.waiting else IDLE_SECONDS):
            await asyncio.sleep(1)
            idle += 1
        await self._put_away()

    async def _open(self) -> None:
        if problem := await asyncio.to_thread(browser_problem, bool(self._proxy)):
            raise NoBrowser(problem)
        await self._take_place()
        self._driver = await self._held.enter_async_context(running_driver(self._scratch, self._proxy))
        try:
            failure = (await self._answer(START_SECONDS)).get("failure")
        except CutOff:
            failure = "it gave no answer"
        if failure:
            advice = NO_SANDBOX if "sandbox" in failure.lower() else "NIGHTCREW_CHROMIUM can name another."
            raise NoBrowser(f"Chromium did not start ({failure}). {advice}")

    async def _take_place(self) -> None:
        Browser.waiting += 1
        try:
            await self._held.enter_async_context(place_among("browsers"))
        finally:
            Browser.waiting -= 1

    async def _close(self) -> None:
        self._driver = None
        await asyncio.shield(self._held.pop_all().aclose())

    async def _ask(self, action: Action, seconds: float = 0) -> dict[str, Any]:
        assert self._driver
        assert self._driver.stdin
        self._driver.stdin.write(f"{json.dumps(action)}\n".encode())
        return await self._answer(seconds or ACTION_SECONDS)

    async def _answer(self, seconds: float) -> dict[str, Any]:
        assert self._driver
        assert self._driver.stdout
        try:
            async with asyncio.timeout(seconds):
                return dict(json.loads(await self._driver.stdout.readline()))
        except TimeoutError:
            raise CutOff(f"The page hung: it did not respond for {seconds:g} s, and was cut off.") from None
        except ValueError:
            raise CutOff("The page crashed the browser. It may have run out of memory.") from None
