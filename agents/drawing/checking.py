"""Having an SVG checked in a process of its own, since one can take any amount of CPU and memory."""

import asyncio
import contextlib
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE
from dataclasses import dataclass

from agents.tools.registry import ToolError
from jobs.processes.capacity import place_among
from jobs.processes.sandbox import VARIABLES

CHECKER = [sys.executable, "-I", "-m", "agents.drawing.checker"]


@dataclass(frozen=True)
class Drawing:
    svg: str
    png: str  # in base64
    problems: list[str]
    removed: list[str]


async def check(svg: str) -> Drawing:
    async with place_among("readers"):
        process = await asyncio.create_subprocess_exec(
            *CHECKER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=VARIABLES
        )
        try:
            output, _ = await process.communicate(svg.encode())
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        raise ToolError("It takes too much time or memory to render. Use fewer elements and filters.")
    answer = json.loads(output)
    if "unusable" in answer:
        raise ToolError(answer["unusable"])
    return Drawing(**answer)
