"""The `visual` job: a sub-agent that draws an SVG, and looks at how it comes out."""

import asyncio
import base64
import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from agents.isolation.readers import Unreadable, allowance, run_reader
from agents.models import Conversation, Message
from agents.prompts import render
from agents.runtime.subagents import run_subagent, subagent
from agents.tools.edits import Old, edited
from agents.tools.registry import Call, Output, ToolError, tool
from jobs import extras
from jobs.files.workspace import FileError, Workspace
from jobs.outcomes import Failed
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

MAX_SVG_LENGTH = 300_000
CPU_SECONDS = 20

Brief = Annotated[
    Text, Field(description="What to draw, with all labels and data. Its maker sees nothing else.")
]
Svg = Annotated[Text, Field(max_length=MAX_SVG_LENGTH, description="The whole <svg> element.")]


class VisualInput(Schema):
    brief: Brief


class VisualResult(Schema):
    svg: str
    notes: str
    problems: list[str]
    path: str = ""
    png: str = ""


@tool(
    effect="local",
    repeatable=True,
    files="write",
    listed=False,
    timeout=600,
    exposes=False,
    activity="Rendering the drawing",
)
async def submit_svg(call: Call, svg: Svg) -> Output:
    """Replace the drawing. Returns it as a picture, with what is wrong."""
    return await _shown(svg)


@tool(
    effect="local",
    repeatable=True,
    files="write",
    listed=False,
    timeout=600,
    exposes=False,
    activity="Changing the drawing",
)
async def edit_svg(call: Call, old: Old, new: str) -> Output:
    """Replace `old`, which must occur exactly once in the last drawing that rendered, with `new`."""
    source = await query(_last_source, call.conversation)
    return await _shown(edited(source, old, new, "the drawing", MAX_SVG_LENGTH))


def _last_source(conversation: Conversation) -> str:
    """The drawing as the model wrote it, since it has not seen the cleaned one."""
    drawings = conversation.transcript().filter(role=Message.Role.TOOL, answers__has_key="source")
    if (facts := drawings.values_list("answers", flat=True).last()) is None:
        raise ToolError("There is no drawing to edit. Send the whole of it to submit_svg.")
    return str(facts["source"])


async def _shown(svg: str) -> Output:
    drawing = await check(svg)
    facts = {"svg": drawing.svg, "source": svg, "problems": drawing.problems}
    return Output(
        render("visual_view", drawing=drawing), facts, [{"media_type": "image/png", "data": drawing.png}]
    )


@subagent("visual", can_be_dry=True, exposes=False, activity="Sending out a drawing")
async def run_visual(attempt: Attempt, input: VisualInput) -> VisualResult:
    """Have a diagram, chart or picture drawn as SVG and PNG, in the background. Paths come as a message."""
    extras.require("visual")
    instructions = render("visual", most=f"{MAX_SVG_LENGTH:,}")
    messages = await run_subagent(attempt, input.brief, instructions, ["submit_svg", "edit_svg"])
    result, png = _last_drawing(messages)
    name = f"visuals/{attempt.run.pk.hex[-8:]}"
    return await asyncio.to_thread(_saved, result, png, messages[-1].conversation.files, name)


def _last_drawing(messages: list[Message]) -> tuple[VisualResult, bytes]:
    notes = messages[-1].text.strip()
    for message in reversed(messages):
        if message.answers and "svg" in message.answers:
            result = VisualResult(
                svg=message.answers["svg"], problems=message.answers["problems"], notes=notes
            )
            return result, base64.b64decode(message.images[0]["data"])
    raise Failed("output", f"The model submitted no drawing that could be rendered. It said: {notes[:500]}")


def _saved(result: VisualResult, png: bytes, files: Workspace, name: str) -> VisualResult:
    try:
        files.write(f"{name}.svg", result.svg.encode())
        files.write(f"{name}.png", png)
    except FileError as error:
        raise Failed("limit", str(error), result) from None
    return result.model_copy(update={"path": f"{name}.svg", "png": f"{name}.png"})


@dataclass(frozen=True)
class Drawing:
    svg: str
    png: str  # in base64
    problems: list[str]
    removed: list[str]


async def check(svg: str) -> Drawing:
    try:
        output = await run_reader("agents.isolation.svg.checker", given=svg.encode(), seconds=CPU_SECONDS)
    except Unreadable:
        raise ToolError(
            f"It takes more than {allowance(CPU_SECONDS)} to render. Use fewer elements and filters."
        ) from None
    answer = json.loads(output)
    if "unusable" in answer:
        raise ToolError(answer["unusable"])
    return Drawing(**answer)
