"""The `visual` job: a sub-agent that draws an SVG, and looks at how it comes out."""

import asyncio
import base64
from typing import Annotated

from pydantic import Field

from agents.drawing.checking import check
from agents.loop import converse
from agents.models import Message
from agents.prompts import render
from agents.subagents.opening import open_subagent
from agents.tools.jobs import start_job
from agents.tools.registry import Call, Output, tool
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.workspace import FileError, Workspace

MAX_SVG_LENGTH = 300_000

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


@tool(effect="local", repeatable=True, activity="Sending out a drawing")
async def visual(call: Call, brief: Brief) -> str:
    """Have a diagram, chart or picture drawn as SVG and PNG, in the background. Paths come as a message."""
    return await start_job(call, "visual", VisualInput(brief=brief))


@tool(
    effect="local",
    repeatable=True,
    files="write",
    listed=False,
    timeout=600,
    activity="Rendering the drawing",
)
async def submit_svg(call: Call, svg: Svg) -> Output:
    """Replace the drawing. Returns it as a picture, with what is wrong."""
    drawing = await check(svg)
    facts = {"svg": drawing.svg, "problems": drawing.problems}
    return Output(
        render("visual_view", drawing=drawing), facts, [{"media_type": "image/png", "data": drawing.png}]
    )


@job("visual", resumable=True, spends=True, timeout=3600)
async def run_visual(attempt: Attempt, input: VisualInput) -> VisualResult:
    instructions = render("visual", most=f"{MAX_SVG_LENGTH:,}")
    conversation, setup = await open_subagent(attempt, input.brief, instructions, ["submit_svg"])
    messages = await converse(attempt, conversation, setup)
    result, png = _last_drawing(messages)
    name = f"visuals/{attempt.run.pk.hex[-8:]}"
    return await asyncio.to_thread(_saved, result, png, conversation.files, name)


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
