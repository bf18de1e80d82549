"""The tools for to-dos, notes and goals. To-dos and notes go with every request, even after a summary."""

from typing import Annotated, Literal

from pydantic import Field

from agents.conversations.goals import Check, Goal, GoalText, goal_of, set_for
from agents.models import Conversation
from agents.tools.registry import Call, ToolError, tool
from jobs.schemas import Schema, Text

FINISHED_LISTS_KEPT = 20


class Todo(Schema):
    text: Annotated[Text, Field(max_length=200)]
    status: Literal["todo", "doing", "done"]


@tool(effect="local", impersonal=True, repeatable=True, exposes=False, activity="Updating its to-do list")
async def update_todos(call: Call, todos: Annotated[list[Todo], Field(max_length=20)]) -> str:
    """Replace the to-do list that the person sees. For work of several steps, with one item `doing`."""
    if sum(todo.status == "doing" for todo in todos) > 1:
        raise ToolError("Only one item may be `doing`.")
    await call.attempt.write(_replace_todos, call, [todo.model_dump() for todo in todos])
    return "The list is updated."


def _replace_todos(call: Call, todos: list[dict[str, str]]) -> None:
    conversation = Conversation.objects.filter(pk=call.conversation.pk)
    old, finished = conversation.values_list("todos", "finished_todos").get()
    if old and old != todos and all(todo["status"] == "done" for todo in old):
        finished = [*finished, old][-FINISHED_LISTS_KEPT:]
    conversation.update(todos=todos, finished_todos=finished)
    call.attempt.run.record("todos", todos=todos)


@tool(effect="local", impersonal=True, repeatable=True, exposes=False, activity="Taking notes")
async def keep_notes(
    call: Call, notes: Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=30)]
) -> str:
    """Replace your own notes: what you must not forget when older messages are summarised."""
    await call.attempt.write(Conversation.objects.filter(pk=call.conversation.pk).update, notes=notes)
    return "The notes are kept."


@tool(effect="local", impersonal=True, repeatable=True, exposes=False, activity="Setting a goal")
async def set_goal(
    call: Call, text: GoalText, check: Check = None, rounds: Annotated[int, Field(ge=1, le=5)] = 3
) -> str:
    """Commit to an outcome that can be verified. When you stop, the check or a reviewer can send you back."""
    goal = Goal(text=text, check=check, rounds=rounds)
    if check and "run_command" not in call.toolbox.tools:
        raise ToolError("A check needs the tool run_command. Leave it out.")

    def store() -> None:
        given = goal_of(call.attempt.run)
        if given and (given.text != text or check not in (None, given.check)):
            raise ToolError(f"This run already has a goal: {given.text}")
        goal.require_right(call.principal)
        set_for(call.attempt.run, given or goal)

    await call.attempt.write(store)
    return "The goal is set."
