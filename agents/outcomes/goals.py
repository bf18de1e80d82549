"""A goal keeps a run going, for a few rounds, until a check finds it met."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from django.contrib.auth.models import User
from pydantic import Field

from agents.calling import Model
from agents.models import Assignment, Message, RoleModel
from agents.outcomes.output import Unfit, json_in
from agents.prompts import render
from agents.providers.types import Request
from agents.setup import Setup
from agents.shell import sandbox_for
from agents.tools.registry import Call, ToolError, tool
from jobs import exposure, rows
from jobs.models import Run
from jobs.processes.confined import require_right, run_confined
from jobs.schemas import Schema, Text
from jobs.shortening import head_and_tail
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.workspace import Workspace

CHECK_SECONDS = 300

GoalText = Annotated[Text, Field(max_length=2000)]
Check = Annotated[Text | None, Field(description="A shell command that exits with 0 once the goal is met.")]


class Goal(Schema):
    text: GoalText
    check: Check = None
    rounds: int = Field(default=3, ge=1, le=20)

    def require_right(self, principal: User) -> None:
        if self.check:
            require_right(principal)


@tool(effect="local", repeatable=True, activity="Setting a goal")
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


def set_for(run: Run, goal: Goal) -> None:
    Assignment.objects.filter(run=run).update(goal=goal.model_dump())


def goal_of(run: Run) -> Goal | None:
    since = rows.values(Assignment, ("goal",), run_id=run.pk)
    return goal_from(run, since[0][0] if since else None)


def goal_from(run: Run, set_since: dict[str, Any] | None) -> Goal | None:
    stored = set_since or run.input.get("goal")
    return Goal(**stored) if stored else None


async def shortfall(attempt: Attempt, setup: Setup, goal: Goal, messages: Sequence[Message]) -> str:
    """What is missing, or nothing if the goal is met. Each final reply is checked once."""
    run, position = attempt.run, messages[-1].position
    if done := await query(run.events.filter(type="goal_check", data__position=position).first):
        return str(done.data["missing"])
    await attempt.write(run.show_activity, "Checking whether the goal is met")
    if goal.check:
        missing = await _run_check(attempt, goal.check)
    else:
        missing = await _review(attempt, setup, goal, messages)
    await attempt.checkpoint(run.record, "goal_check", position=position, met=not missing, missing=missing)
    return missing


async def _run_check(attempt: Attempt, check: str) -> str:
    """A task's secrets are only for the check in its input. Any other may be a model's, which gets none."""
    given, sandbox = goal_from(attempt.run, None), await query(sandbox_for, attempt.run)
    ended = await run_confined(attempt, check, sandbox, CHECK_SECONDS, bare=not given or given.check != check)
    await attempt.write(_take_mark, attempt.run, sandbox.workspace)
    return f"The check {ended.failure}\n{ended.stdout[-2000:]}".strip() if ended.code else ""


def _take_mark(run: Run, workspace: Workspace) -> None:
    """What the check prints goes to the model, and may come from the files."""
    exposure.expose(exposure.mark_of(workspace.id), run.pk, Assignment.objects.get(run=run).speaks_in_id)


async def _review(attempt: Attempt, setup: Setup, goal: Goal, messages: Sequence[Message]) -> str:
    record = "\n".join(f"{each.role}: {json.dumps(each.text, ensure_ascii=False)}" for each in messages)
    text = f"{goal.text}\n\nThe record:\n{head_and_tail(record, setup.context_tokens * 2)}"
    model = Model(attempt, setup.choice.aside(RoleModel.Role.HELPER), setup.limits.model_call_seconds)
    call = await model.ask(Request(render("review"), [Message(role=Message.Role.USER, text=text)]), "review")
    await attempt.write(call.record)
    try:
        verdict = json_in(call.reply.text)
        return "" if verdict["met"] is True else str(verdict.get("missing") or "The reviewer gave no reason.")
    except (Unfit, TypeError, KeyError):
        return "The reviewer gave no verdict."
