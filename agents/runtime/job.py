"""The `agent` job: a chat turn, or an agent's unattended run."""

from functools import partial
from typing import Annotated, Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field

from agents.catalog import TOOLS, Tool
from agents.conversations.first_message import rehearsed_by
from agents.conversations.goals import Goal
from agents.conversations.knowledge import load_for
from agents.llm.selection import choice_for, is_priced
from agents.models import Agent, Assignment, Message
from agents.models.agent import DEFAULT, unknown_tool
from agents.models.choice import find_model
from agents.models.limits import Limits
from agents.models.message import SYSTEM, notice
from agents.runtime import continuations, expectations, goal_checks, output, scripts
from agents.runtime.asking import ASKED
from agents.runtime.expectations import Expectation
from agents.runtime.gate import require_account
from agents.runtime.instructions import instructions_for
from agents.runtime.loop import converse
from agents.runtime.opening import find_agent, read_opening
from agents.runtime.turn import Setup, Turn
from agents.schemas import check_schema, in_order
from agents.scripts.checks import fault_in
from agents.scripts.interpreter import MAX_LENGTH
from agents.tools.asides import text_for_people
from agents.tools.calls import NOT_DONE
from agents.tools.choice import first_choice, not_set_up
from agents.tools.mcp import tools_of_servers
from agents.tools.rights import Rights
from agents.tools.services import tools_of_services
from agents.tools.toolbox import FINDER, Toolbox
from jobs.db.rows import updates
from jobs.files.workspace import Workspace
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.runs.commit import Changes
from jobs.schemas import Schema, field_errors
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.worker.files import copy_files

TASK_TOOLS = ("nothing_to_report", "save_state")


class AgentInput(Schema):
    agent: str = DEFAULT
    prompt: str = Field(description="What the agent should do.")
    script: str | None = Field(
        default=None,
        max_length=MAX_LENGTH,
        description="Python that runs in place of the model, which takes over only if that fails.",
    )
    model: str | None = Field(default=None, description="connection/model, in place of the agent's.")
    instructions: str | None = Field(default=None, description="In place of the agent's.")
    limits: Limits = Field(default_factory=Limits, description="No higher than those that the agent sets.")
    output_schema: Annotated[dict[str, Any], AfterValidator(check_schema)] | None = None
    goal: Goal | None = None
    expect: list[Expectation] = Field(
        default_factory=list, max_length=50, description='What it must do: [{"tool": "NAME", "at_least": 1}]'
    )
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
    if input.script and (fault := fault_in(input.script)):
        raise ValidationError({"input": f"script: {fault}"})
    Limits(**find_agent(principal, input.agent).limits).overridden_by(input.limits)
    for name in input.within:
        find_agent(principal, name)
    if input.goal:
        with field_errors("input", "goal"):
            input.goal.require_right(principal)
    for tool in (each.tool for each in input.expect if each.tool not in TOOLS):
        if problem := unknown_tool(tool, principal) or (tool.endswith("*") and "Name each tool."):
            raise ValidationError({"input": f"expect: {problem}"})
    if input.model:
        with field_errors("input", "model"):
            find_model(input.model)


def _is_priced(run: Run) -> bool:
    agent = Agent.objects.named(str(run.input.get("agent", DEFAULT)), run.principal)
    return is_priced(choice_for(agent or Agent(), run.input.get("model")))


@job(
    "agent",
    resumable=True,
    spends=True,
    is_priced=_is_priced,
    can_be_dry=True,
    exposes=False,
    knows_only_messages=True,
    agents_work=True,
    check=check_input,
)
async def run_agent(attempt: Attempt, input: AgentInput) -> AgentResult:
    script = input.script if input.script and input.script.strip() else None
    turn = await _equip(attempt, input, has_model=not script)
    if script and await scripts.stand_in(turn, script):
        _end_if_proof(turn, "The agent would now take over from the script.")
        turn = await _equip(attempt, input)
    scripts.current_turn.set(turn)
    while True:
        messages = await converse(turn)
        objection = await _unmet_expectation(turn, input, messages) or await _unmet_goal(turn, messages)
        if not objection:
            try:
                return await _with_output(_result(messages), input.output_schema)
            except output.InvalidOutput as invalid:
                problem = f"The reply does not fit the schema: {invalid}"
                objection = _objection("output", problem, messages, output.REPAIRS)
        _end_if_proof(turn, text_for_people(objection))
        turn.notify(scripts.with_account(turn, objection))


def _end_if_proof(turn: Turn, why: str) -> None:
    """A proof is of the script alone, so it pays for no agent."""
    if turn.replay and turn.replay.is_proof and turn.run.rehearses:
        raise Failed("unmet", why)


def _result(messages: list[Message]) -> AgentResult:
    answers = [each.answers for each in messages if each.answers and ASKED not in each.answers]
    uses = [ToolUse(tool=each["tool"], ok=each["ok"] and NOT_DONE not in each) for each in answers]
    reply = messages[-1]
    return AgentResult(
        text=reply.text, tool_calls=uses, output=scripts.output_of(reply), cut_short=reply.cut_short
    )


async def _unmet_expectation(turn: Turn, input: AgentInput, messages: list[Message]) -> Message | None:
    if not (input.expect and (missing := await query(expectations.shortfall, turn.run, input.expect))):
        return None
    return _objection("unmet", f"The work is not done. {missing}", messages, allowed=1)


async def _unmet_goal(turn: Turn, messages: list[Message]) -> Message | None:
    goal = turn.goal
    if not (goal and (missing := await goal_checks.shortfall(turn, goal, messages))):
        return None
    objection = _objection("goal", f"The goal is not met: {goal.text}\n{missing}", messages, goal.rounds - 1)
    objection.private = bool(goal.check)  # whose output it quotes
    return objection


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
    return notice(code, problem, "Put that right, then give your whole answer again.")


async def _equip(attempt: Attempt, input: AgentInput, has_model: bool = True) -> Turn:
    run = attempt.run
    if run.dry_run and (files := await query(_files_to_rehearse_in, run)):
        await copy_files(attempt, files)
    while not (turn := await _open(attempt, input)):
        continue
    rights, listed = Rights.of(run, turn.setup.agents, turn.conversation), _listed_tools(run)
    # Permissions and services are looked up in the database, and most agents have no tool that needs that.
    named = rights.agents[0].listed_among(listed)
    find = partial(_own_tools, run, rights, named)
    needs_queries = rights.agents[0].services or any(tool.permissions for tool in named)
    own, of_services = await query(find) if needs_queries else find()
    remote, served, troubles = await tools_of_servers(attempt, rights)
    if has_model:
        await turn.learn_context()
    tools, conversation = [*own, *remote, *continuations.tools_for(run, [*own, *remote])], turn.conversation
    turn.toolbox = Toolbox(
        tools,
        rights.agents,
        [*listed, *of_services, *served],
        " ".join(troubles.values()),
        turn.context,
        first_choice(tools, rights.agents[0], run, conversation),
        not_set_up(turn.can_search),
        turn.has_knowledge,
    )
    turn.instructions = await instructions_for(turn, input.instructions, _may_ask(run), troubles)
    return turn


async def _open(attempt: Attempt, input: AgentInput) -> Turn | None:
    run, opening = attempt.run, await read_opening(attempt, input.prompt, input.agent, input.within)
    if not (agent := (conversation := opening.conversation).agent):
        raise Failed("input", "Its agent has been deleted.")
    if agent.owner_id not in (None, conversation.owner_id):
        raise Failed("forbidden", "Its agent is no longer shared. Start a conversation with another.")
    if run.charged_to and run.charged_to.run_as_id:
        await query(require_account, run)
    _note_revision(run, agent, opening.step.changes)
    agents, limits = [agent, *opening.bounds], Limits(**agent.limits).overridden_by(input.limits)
    schema = input.output_schema and in_order(input.output_schema)
    setup = Setup(choice_for(agent, input.model), agents, limits, agent.toon, schema)
    if not (turn := await Turn.open(attempt, opening, setup)):
        return None
    run.agent_revision = agent.revision
    if opening.has_knowledge and not Rights.of(run, agents, conversation).allows(TOOLS[FINDER]):
        await turn.store.write(load_for, conversation, input.prompt)
    return turn


def _note_revision(run: Run, agent: Agent, changes: Changes) -> None:
    if run.agent_revision == agent.revision:
        return
    if run.agent_revision:
        text = f"Its agent has changed from revision {run.agent_revision} to {agent.revision}."
        changes.events.append(NewEvent("warning", {"text": text}))
    changes.rows.append(updates(Run, {run.pk: {"agent_revision": agent.revision}}))


def _files_to_rehearse_in(run: Run) -> Workspace | None:
    """Return the files of the conversation that a dry run copies. A kept workspace is copied earlier."""
    source = (
        None if Assignment.objects.filter(run=run, speaks_in__isnull=False).exists() else rehearsed_by(run)
    )
    return source.files if source and run.task and not run.task.keep_workspace else None


def _own_tools(run: Run, rights: Rights, named: list[Tool]) -> tuple[list[Tool], list[Tool]]:
    """Return the tools that the run may use, apart from MCP servers', and all those of its services."""
    given = [TOOLS[name] for name in TASK_TOOLS if run.task_id] + ([] if run.attended else [TOOLS["give_up"]])
    usable, of_services = tools_of_services(rights) if rights.agents[0].services else ([], [])
    return [*filter(rights.allows, named), *given, *usable], of_services


def _listed_tools(run: Run) -> list[Tool]:
    """Return the tools that an agent may name in its `tools`, and that suit this run."""
    return [
        tool for name, tool in sorted(TOOLS.items()) if tool.listed and (name != "ask_user" or _may_ask(run))
    ]


def _may_ask(run: Run) -> bool:
    return run.attended or bool(run.task and run.task.may_ask and not run.dry_run)
