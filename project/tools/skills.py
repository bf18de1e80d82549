"""The tool with which an agent writes down a skill."""

from typing import Annotated

from pydantic import Field

from agents.tools.registry import Call, Preview
from jobs.schemas import Text
from project.tools.routes import route_tool


def _preview(call: Call, name: str, description: str, text: str) -> Preview:
    body = f"Save the skill {name}, which all your agents can find from now on.\n\n{description}\n\n{text}"
    return Preview(f"Save the skill {name}", body)


@route_tool(
    "POST",
    "skill-list",
    fields=["name"],
    effect="mutate",
    lasting=True,
    preview=_preview,
    exposes=False,
    activity="Saving {name}",
)
def save_skill(
    call: Call,
    name: Text,
    description: Annotated[Text, Field(max_length=2000, description="What it is for, and when.")],
    text: Annotated[Text, Field(max_length=10_000, description="The steps, in Markdown.")],
) -> None:
    """Write down how work that went well was done, so that it is found the next time."""
