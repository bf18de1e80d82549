"""What goes into a step's request: the window's messages, the tools, the notes and the remarks."""

from agents.conversations import memory, stops
from agents.conversations.knowledge import loaded_notes
from agents.llm.types import Request
from agents.models.message import SYSTEM
from agents.runtime import give_up
from agents.runtime.turn import Turn
from agents.runtime.window import Window
from jobs.worker.database import query

LAST_STEP = (
    "This run has reached its limit on steps, so call no tool in your next reply. Give a factual account: "
    "what is done, what is not, and what you would do next. Claim nothing that you have not seen."
)
GOING_IN_CIRCLES = "{} Try another way, or stop and say what is in the way. Once more ends this run."


async def next_request(turn: Turn, window: Window, warning: str) -> Request:
    history, toolbox = turn.history, turn.toolbox
    is_last_step = turn.is_out_of_steps() and not give_up.is_success_check(history.last)
    request = Request(
        turn.instructions,
        await window.messages(),
        toolbox.first,
        toolbox.late(turn.store.standing.loaded.get("tools", [])),
        memory.notes(turn.memories, turn.context) | await _knowledge(turn) | _plans(turn),
        [LAST_STEP] if is_last_step else [GOING_IN_CIRCLES.format(warning)] if warning else [],
        may_call=not is_last_step,
        output_schema=None if is_last_step else turn.setup.output_schema,
        is_repair=history.last.source == SYSTEM + "output",
        cache=window.cache,
    )
    return await window.fitted(request)


async def _knowledge(turn: Turn) -> dict[str, str]:
    loaded = turn.conversation.loaded = turn.store.standing.loaded
    if not (loaded.get("skills") or loaded.get("rules")):
        return {}
    return await query(loaded_notes, turn.conversation, turn.context)


def _plans(turn: Turn) -> dict[str, str]:
    standing, plans = turn.store.standing, {}
    if goal := turn.goal:
        plans[stops.GOAL] = f"You are done only when this holds: {goal.text}"
    if standing.todos and not stops.is_latest_stopped(turn.history.messages):
        items = [f"- ({each['status']}) {each['text']}" for each in standing.todos]
        plans[stops.TODOS] = "\n".join(["Your to-do list:", *items])
    if standing.notes:
        plans["list of notes"] = "\n".join(["Your notes:", *(f"- {each}" for each in standing.notes)])
    return plans
