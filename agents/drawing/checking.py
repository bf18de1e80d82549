"""Having an SVG checked in a process of its own, since one can take any amount of CPU and memory."""

import json
from dataclasses import dataclass

from agents.readers.running import Unreadable, allowance, run_reader
from agents.tools.registry import ToolError

CPU_SECONDS = 20


@dataclass(frozen=True)
class Drawing:
    svg: str
    png: str  # in base64
    problems: list[str]
    removed: list[str]


async def check(svg: str) -> Drawing:
    try:
        output = await run_reader("agents.drawing.checker", given=svg.encode(), seconds=CPU_SECONDS)
    except Unreadable:
        raise ToolError(
            f"It takes more than {allowance(CPU_SECONDS)} to render. Use fewer elements and filters."
        ) from None
    answer = json.loads(output)
    if "unusable" in answer:
        raise ToolError(answer["unusable"])
    return Drawing(**answer)
