"""A run's browser. It may be closed while idle, and is restored by replaying the earlier actions."""

import asyncio
import contextlib
import json
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from agents.catalog import ToolError
from agents.isolation.browser.chromium import NO_SANDBOX, browser_problem, running_driver
from agents.isolation.scratch import Scratch
from jobs.worker.capacity import place_among

START_SECONDS, ACTION_SECONDS = 90, 20
IDLE_SECONDS, IDLE_SECONDS_IF_WANTED = 300, 5
LOOK = {"do": "look", "whole_page": False}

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

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._html = scratch, ""
        self._driver: Process | None = None
        self._held, self._turn = contextlib.AsyncExitStack(), asyncio.Lock()
        self._idling: asyncio.Task[None] | None = None

    async def perform(self, action: Action, past: Sequence[Action] = ()) -> View:
        """Perform an action. If the browser has been closed, reopen it and replay `past` first."""
        async with self._in_use():
            restored = self._driver is None and bool(past)
            if self._driver is None:
                await self._open()
                for earlier in past:
                    await self._keep((await self._ask(earlier)).get("problems", []))
            answer = await self._ask(action)
        if "mistake" in answer:
            raise ToolError(answer["mistake"])
        if restored:
            answer["problems"] = await self._kept_and(answer["problems"], self._html)
        return View(**answer, restored=restored)

    async def finish(self, html: str) -> list[str]:
        """Close the browser, and return this page's problems that no action has reported."""
        await self._look_and_close()
        return await self._kept_and([], html)

    async def aclose(self) -> None:
        self._stop_idling()
        async with self._turn:
            await self._close()

    async def _look_and_close(self) -> None:
        async with self._turn:
            if self._driver:
                try:
                    await self._keep((await self._ask(LOOK)).get("problems", []))
                except CutOff as error:
                    await self._keep([str(error)])
            await self._close()

    async def _keep(self, problems: list[str]) -> None:
        """Save problems in a file, since another worker may be the one to finish the run."""
        if problems:
            kept = json.dumps(await self._kept_and(problems, self._html))
            await self._scratch.write(self._scratch.about(self._html, ".problems"), kept.encode())

    async def _kept_and(self, problems: list[str], html: str) -> list[str]:
        try:
            kept = json.loads(await asyncio.to_thread(self._scratch.about(html, ".problems").read_bytes))
        except FileNotFoundError:
            kept = []
        return list(dict.fromkeys([*kept, *problems]))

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
        await self._look_and_close()

    async def _open(self) -> None:
        if problem := await asyncio.to_thread(browser_problem):
            raise NoBrowser(problem)
        await self._take_place()
        self._driver = await self._held.enter_async_context(running_driver(self._scratch))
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
        self._html = action.get("html", self._html)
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
