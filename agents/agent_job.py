"""The `agent` job: a chat turn, or an agent's unattended run."""

from typing import Annotated, Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field

from agents.equipping import equip, find_agent
from agents.limits import Limits
from agents.loop import converse
from agents.models import Message
from agents.models.agent import DEFAULT
from agents.models.choice import find_model
from agents.models.message import SYSTEM, notice
from agents.outcomes import goals, output
from agents.setup import Setup
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema, blaming
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


class AgentInput(Schema):
    agent: str = DEFAULT
    prompt: str = Field(description="What the agent should do.")
    model: str | None = Field(default=None, description="connection/model, in place of the agent's.")
    instructions: str | None = Field(default=None, description="In place of the agent's.")
    limits: Limits = Field(default_factory=Limits, description="No higher than those that the agent sets.")
    output_schema: Annotated[dict[str, Any], AfterValidator(output.check_schema)] | None = None
    goal: goals.Goal | None = None
    within: list[str] = Field(
        default_factory=list, max_length=10, description="It may do only what these agents may too."
    )


class ToolUse(Schema):
    tool: str
    ok: bool


class AgentResult(Schema):
    text: str
    tool_calls: list[ToolUse]
    output: Any = None
    cut_short: bool = False


def check_input(principal: User, input: AgentInput) -> None:
    if not input.prompt.strip():
        raise ValidationError({"input": "prompt: May not be blank."})
    Limits(**find_agent(principal, input.agent).limits).overridden_by(input.limits)
    for name in input.within:
        find_agent(principal, name)
    if input.goal:
        input.goal.require_right(principal)
    if input.model:
        with blaming("input", "model"):
            find_model(input.model)


@job("agent", resumable=True, spends=True, check=check_input)
async def run_agent(attempt: Attempt, input: AgentInput) -> AgentResult:
    conversation, setup = await equip(attempt, input)
    while True:
        messages = await converse(attempt, conversation, setup)
        if not (objection := await _unmet_goal(attempt, setup, messages)):
            try:
                return await _with_output(_result(messages), input.output_schema)
            except output.Unfit as unfit:
                problem = f"The reply does not fit the schema: {unfit}"
                objection = _objection("output", problem, messages, output.REPAIRS)
        objection.run = attempt.run
        await attempt.checkpoint(conversation.append, objection)


def _result(messages: list[Message]) -> AgentResult:
    uses = [ToolUse(tool=each.answers["tool"], ok=each.answers["ok"]) for each in messages if each.answers]
    return AgentResult(text=messages[-1].text, tool_calls=uses, cut_short=messages[-1].cut_short)


async def _unmet_goal(attempt: Attempt, setup: Setup, messages: list[Message]) -> Message | None:
    goal = await query(goals.goal_of, attempt.run)
    if not (goal and (missing := await goals.shortfall(attempt, setup, goal, messages))):
        return None
    return _objection("goal", f"The goal is not met: {goal.text}\n{missing}", messages, goal.rounds - 1)


async def _with_output(result: AgentResult, schema: dict[str, Any] | None) -> AgentResult:
    if schema is None:
        return result
    try:
        return result.model_copy(update={"output": await output.read(result.text, schema)})
    except Failed as failure:
        raise Failed(failure.error["code"], str(failure), result) from None


def _objection(code: str, problem: str, messages: list[Message], allowed: int) -> Message:
    """Send the model back to work or, once that has been done often enough, fail."""
    if sum(each.source == SYSTEM + code for each in messages) >= allowed:
        raise Failed(code, problem, _result(messages))
    return notice(code, f"{problem}\nPut that right, then give your whole answer again.")
