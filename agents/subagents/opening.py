"""What all sub-agents have in common."""

from collections.abc import Iterable

from agents.choosing import choice_in
from agents.models import Conversation
from agents.opening import open_conversation
from agents.setup import Setup
from agents.tools.registry import TOOLS, Tool
from agents.tools.toolbox import Toolbox
from jobs.worker.attempt import Attempt


async def open_subagent(
    attempt: Attempt, prompt: str, instructions: str, tools: Iterable[str | Tool]
) -> tuple[Conversation, Setup]:
    toolbox = Toolbox(TOOLS[each] if isinstance(each, str) else each for each in [*tools, "give_up"])

    def open() -> tuple[Conversation, Setup]:
        conversation = open_conversation(attempt.run, prompt)
        return conversation, Setup(instructions, toolbox, choice_in(conversation))

    return await attempt.write(open)
