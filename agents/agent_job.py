"""The `agent` job: a chat turn, or an agent's unattended run."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import Field

from agents.limits import Limits
from agents.loop import Setup, converse
from agents.models import Agent, Conversation, RoleModel
from agents.models.agent import DEFAULT
from agents.models.connection import find_model
from agents.prompts import render
from agents.starting import open_conversation
from agents.tools.registry import TOOLS
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema
from jobs.worker.attempt import Attempt

TASK_TOOLS = ("nothing_to_report", "save_state")


class AgentInput(Schema):
    agent: str = DEFAULT
    prompt: str = Field(description="Empty only in a turn that a steer woke.")
    model: str | None = Field(default=None, description="connection/model, in place of the agent's.")
    instructions: str | None = Field(default=None, description="In place of the agent's.")
    limits: Limits = Field(default_factory=Limits, description="Those that are given replace the agent's.")


class ToolUse(Schema):
    tool: str
    ok: bool


class AgentResult(Schema):
    text: str
    tool_calls: list[ToolUse]


def check_input(principal: User, input: AgentInput) -> None:
    if not input.prompt.strip():
        raise ValidationError({"input": "prompt: May not be blank."})
    _find_agent(principal, input.agent)
    try:
        if input.model:
            find_model(input.model)
    except ValidationError as error:
        raise ValidationError({"input": f"model: {error.messages[0]}"}) from None


@job("agent", resumable=True, check=check_input)
async def run_agent(attempt: Attempt, input: AgentInput) -> AgentResult:
    conversation, setup = await attempt.write(_prepare, attempt.run, input)
    messages = await converse(attempt, conversation, setup)
    uses = [ToolUse(tool=each.answers["tool"], ok=each.answers["ok"]) for each in messages if each.answers]
    return AgentResult(text=messages[-1].text, tool_calls=uses)


def _prepare(run: Run, input: AgentInput) -> tuple[Conversation, Setup]:
    conversation = Conversation.objects.select_related("agent__connection").filter(speakers__run=run).first()
    if conversation is None:
        conversation = open_conversation(run, input.prompt, _find_agent(run.principal, input.agent))
    agent = conversation.agent
    if agent is None:
        raise Failed("input", "Its agent has been deleted.")
    instructions = agent.instructions if input.instructions is None else input.instructions
    return conversation, Setup(
        instructions=render("agent", instructions=instructions, attended=run.attended),
        tools=[*agent.toolbox(), *(TOOLS[name] for name in TASK_TOOLS if run.task_id)],
        role=RoleModel.Role.DEFAULT,
        model=input.model or agent.model,
        limits=Limits(**agent.limits | input.limits.model_dump(exclude_unset=True)),
    )


def _find_agent(principal: User, name: str) -> Agent:
    if agent := Agent.objects.named(name, principal):
        return agent
    raise ValidationError({"input": f"agent: No agent is named {name!r}."})
