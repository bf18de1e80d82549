"""Finding out whether a goal is met, by a command, a tool or a second model."""

import json
from collections.abc import Sequence

from agents.catalog import ToolError
from agents.conversations.exposure import expose
from agents.conversations.goals import Goal, ToolCheck, goal_from
from agents.conversations.workspaces import sandbox_for
from agents.llm.client import ModelClient
from agents.llm.tokens import cut_to
from agents.llm.types import Request
from agents.models import Assignment, Message
from agents.models.message import FROM_A_SCRIPT
from agents.prompts import render
from agents.runtime import gate
from agents.runtime.output import InvalidOutput, json_in
from agents.runtime.tool_calls import invoke
from agents.runtime.turn import Setup, Turn
from agents.tools.arguments import parse_arguments
from agents.tools.mcp import name_of
from agents.tools.results import as_output, reported
from agents.tools.script_calls import script_calls, tally_of
from jobs.files.workspace import Workspace
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.outcomes import Failed
from jobs.processes.shell import run_confined
from jobs.runs import exposure
from jobs.runs.commit import Changes
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import masked
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

CHECK_SECONDS, QUOTED = 300, 2000


async def shortfall(turn: Turn, goal: Goal, messages: Sequence[Message]) -> str:
    """What is missing, or nothing if the goal is met. Each final reply is checked once."""
    attempt, run, position = turn.attempt, turn.run, messages[-1].position
    if done := await query(run.events.filter(type="goal_check", data__position=position).first):
        return str(done.data["missing"])
    await attempt.write(run.show_activity, "Checking whether the goal is met")
    if isinstance(goal.check, ToolCheck):
        missing = await _call_tool(turn, goal.check, f"goal.{position}")
    elif goal.check:
        missing = await _run_check(attempt, goal.check)
    else:
        missing = await _review(attempt, turn.setup, goal, messages)
    await attempt.checkpoint(run.record, "goal_check", position=position, met=not missing, missing=missing)
    return missing


async def _run_check(attempt: Attempt, check: str) -> str:
    """Run the check, and return its failure or "". Only a check from the run's input gets the secrets."""
    given, sandbox = goal_from(attempt.run, None), await query(sandbox_for, attempt.run)
    ended = await run_confined(attempt, check, sandbox, CHECK_SECONDS, bare=not given or given.check != check)
    await attempt.write(_take_mark, attempt.run, sandbox.workspace)
    return f"The check {ended.failure}\n{ended.stdout[-QUOTED:]}".strip() if ended.code else ""


async def _call_tool(turn: Turn, check: ToolCheck, key: str) -> str:
    """Call the tool, and return how its result falls short, or ""."""
    tool, call = turn.toolbox.tools.get(name_of(check.tool)), gate.new_call(turn, key)
    if tool is None or tool.effect != "read" or turn.store.rights.objection_to(tool):
        raise Failed(
            "input", f"The goal's check names {check.tool}, which is not a read tool of this agent's."
        )
    facts = {"tool": tool.name, "key": key}
    try:
        with reported(tool, turn.run):
            tool = await query(gate.current, turn.run, tool)
            result = await invoke(tool, call, parse_arguments(tool, json.dumps(check.arguments)))
        text, ok = as_output(result, toon=False).text, True
        missing = (
            "" if check.contains in text else f"lacks {check.contains!r}:\n{head_and_tail(text, QUOTED)}"
        )
    except ToolError as error:
        missing, ok = f"is an error:\n{head_and_tail(str(error), QUOTED)}", False
    called = NewEvent("tool_call", facts | {"effect": "read", "arguments": masked(check.arguments)})
    await turn.attempt.commit(Changes([called, NewEvent("tool_result", facts | {"ok": ok})]))
    mark = call.provenance.mark or (turn.store.standing.files_mark if tool.files else None)
    await turn.store.write(expose, turn.conversation, turn.run.pk, mark if missing else None)
    return missing and f"The result of {check.tool} {missing}"


def _take_mark(run: Run, workspace: Workspace) -> None:
    """Pass the workspace's exposure mark to the run, since the check's output may quote its files."""
    exposure.expose(
        exposure.mark_of_files(workspace.id), run.pk, Assignment.objects.get(run=run).speaks_in_id
    )


async def _review(attempt: Attempt, setup: Setup, goal: Goal, messages: Sequence[Message]) -> str:
    said = [each for each in messages if each.role != Message.Role.SCRIPT]
    record = "\n".join(f"{each.role}: {json.dumps(each.text, ensure_ascii=False)}" for each in said)
    if messages[-1].source == FROM_A_SCRIPT:
        record += f"\nA script gave that answer. {tally_of(script_calls(messages))}"
    model = ModelClient(attempt, setup.choice.for_role("helper"), setup.limits)
    text = f"{goal.text}\n\nThe record:\n{cut_to(record, (await model.endpoint()).room / 2)}"
    call = await model.ask(Request(render("review"), [Message(role=Message.Role.USER, text=text)]), "review")
    await attempt.commit(call.bill())
    try:
        verdict = json_in(call.reply.text)
        return "" if verdict["met"] is True else str(verdict.get("missing") or "The reviewer gave no reason.")
    except (InvalidOutput, TypeError, KeyError):
        return "The reviewer gave no verdict."
