"""A script in a process of its own, which stops at each call of a function that it has not defined.

The interpreter is Monty, which has no files, sockets or environment. Its clock stands still and its random
numbers are seeded, so a script that is given the same answers makes the same calls again.
"""

import asyncio
import atexit
import re
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from agents.scripts.names import with_identifiers
from jobs.text.excerpts import head_and_tail

MAX_LENGTH = 100_000
MAX_SECONDS = 30  # of computing. The time that its calls take is not counted
MAX_SLEEP = 300
MAX_MEMORY = 256_000_000
MAX_PRINTED = 1_000_000
LIMITS: Any = {
    "max_feed_duration_secs": MAX_SECONDS,
    "max_memory": MAX_MEMORY,
    "max_suspensions": 50_000,
}
ONLY_TOOLS = "A script reaches files, the network and the environment only through tools."
MODULES = "json, re, datetime, math, collections, itertools, functools, csv, base64, hashlib, statistics"
HINTS = {
    "ModuleNotFoundError": f"This Python has {MODULES} and a few more. {ONLY_TOOLS}",
    "NotImplementedError: external function": "Call tools in a loop or a comprehension.",
    "NotImplementedError": "This is a subset of Python.",
    "TimeoutError: feed": f"A script may compute for {MAX_SECONDS} s.",
}


class ScriptError(Exception):
    """The script has stopped short. The message says where and why."""


class Crashed(ScriptError):
    """Its process has died, perhaps through no fault of the script's."""


@dataclass(frozen=True)
class Invocation:
    function: str
    positional: tuple[Any, ...]
    named: dict[str, Any]


@dataclass(frozen=True)
class Raise:
    """An answer that the script gets as an exception."""

    type: str
    message: str


class Interpreter:
    def __init__(self, code: str, inputs: dict[str, Any], now: datetime, zone: str) -> None:
        from pydantic_monty import CollectString

        self.code, self.inputs, self.now, self.zone = code, inputs, now, zone
        self.seconds = 0.0  # spent in the script itself
        self._slept = 0.0
        self._printed = CollectString(MAX_PRINTED)

    @property
    def printed(self) -> str:
        return self._printed.output

    async def run(
        self,
        answer: Callable[[Invocation], Awaitable[object]],
        is_function: Callable[[str], bool],
        is_catching_up: Callable[[], bool],
    ) -> object:
        """Return the value of its last expression, or raise ScriptError. It sleeps only once caught up."""
        from pydantic_monty import AsyncNameLookupSnapshot, MontyComplete

        async with self._session() as session:
            code = with_identifiers(self.code)
            going = session.feed_start(code, inputs=self.inputs, print_callback=self._printed)
            while not isinstance(paused := await self._timed(going), MontyComplete):
                if isinstance(paused, AsyncNameLookupSnapshot):
                    name = paused.variable_name
                    going = paused.resume(value=_stand_in(name)) if is_function(name) else paused.resume()
                elif paused.is_os_function and paused.function_name == "import":
                    going = paused.resume_not_handled()  # it looks for a module among files
                elif paused.is_os_function:
                    given: object = await self._as_system(paused.function_name, paused.args, is_catching_up())
                    going = paused.resume(_as_result(given))
                else:
                    given = await answer(Invocation(paused.function_name, paused.args, paused.kwargs))
                    going = paused.resume(_as_result(given))
            return paused.output

    async def _as_system(self, function: str, arguments: tuple[Any, ...], has_slept: bool) -> Raise | None:
        if function not in ("time.sleep", "asyncio.sleep"):
            return Raise("PermissionError", ONLY_TOOLS)
        self._slept += (seconds := max(arguments[0], 0))
        if not self._slept <= MAX_SLEEP:
            raise ScriptError(f"A script may sleep for {MAX_SLEEP} s in all.")
        await asyncio.sleep(0 if has_slept else seconds)
        return None

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Any]:
        from pydantic_monty import AsyncMonty

        _wait_at_exit()
        policy: Any = {"datetime": self.now, "timezone": self.zone, "sleep": "call_host"}
        policy["random_start"] = {"seed": self.now.isoformat()}
        async with (
            AsyncMonty(min_processes=0, max_processes=1) as pool,
            pool.checkout(limits=LIMITS, os_policy=policy) as session,
        ):
            yield session

    async def _timed(self, going: Awaitable[object]) -> Any:
        began = time.monotonic()
        try:
            with explained(self.code):
                return await going
        finally:
            self.seconds += time.monotonic() - began


@cache
def _wait_at_exit() -> None:
    """Monty wakes the event loop from a thread of its own. If Python ends before that returns, it aborts."""

    @atexit.register
    def wait() -> None:
        until = time.monotonic() + 2
        while sys._current_frames().keys() - {each.ident for each in threading.enumerate()}:
            if time.monotonic() > until:
                return
            time.sleep(0.001)


@contextmanager
def explained(code: str, lines_before: int = 0) -> Iterator[None]:
    """Turn the interpreter's errors into a ScriptError that names the line."""
    from pydantic_monty import MontyCrashedError, MontyError, MontyRuntimeError, MontySyntaxError

    try:
        yield
    except (MontyRuntimeError, MontySyntaxError) as error:
        said = re.sub(r"The monty syntax parser does not yet support", "It lacks", error.display("type-msg"))
        hint = next((f"\n{hint}" for start, hint in HINTS.items() if said.startswith(start)), "")
        frames = [each for each in error.traceback() if each.filename != "<string>"]
        where = at_line(code, frames[-1].line - lines_before) if frames else ""
        raise ScriptError(f"{where}{head_and_tail(said, 2000)}{hint}") from None
    except MontyCrashedError as error:
        if error.timed_out:
            raise ScriptError(HINTS["TimeoutError: feed"]) from None
        raise Crashed(f"Its interpreter died. {error}") from None
    except (MontyError, ValueError, TypeError) as error:  # a value that cannot leave it
        raise ScriptError(str(error)) from None


def at_line(code: str, number: int) -> str:
    source = "".join(code.split("\n")[number - 1 : number]).strip()
    return f"Line {number}: {source[:200]}\n"


def _as_result(given: object) -> Any:
    if isinstance(given, Raise):
        return {"exc_type": given.type, "message": given.message}
    return {"return_value": given}


def _stand_in(name: str) -> Callable[[], None]:
    """A function as a value. The interpreter takes only its name, and stops when it is called."""

    def function() -> None: ...

    function.__name__ = name
    return function
