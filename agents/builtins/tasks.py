"""The tools that an agent has, whatever it lists, when its run is a task's."""

from typing import Any

from agents.tools.registry import Call, tool
from jobs.tasks.state import set_state


@tool(
    effect="local",
    impersonal=True,
    repeatable=True,
    listed=False,
    exposes=False,
    activity="Saving the task's state",
)
async def save_state(call: Call, state: dict[str, Any]) -> str:
    """Replace the small JSON object that this task's next run is given."""
    await call.attempt.write(set_state, call.attempt.run, state)
    return "Saved."


@tool(
    effect="local",
    impersonal=True,
    repeatable=True,
    listed=False,
    exposes=False,
    activity="Finding nothing to report",
)
async def nothing_to_report(call: Call) -> str:
    """Declare that this run has no news, so its result is sent to nobody."""
    await call.attempt.write(call.attempt.run.update, silent=True)
    return "Nothing will be sent. End with one line on what you checked."
