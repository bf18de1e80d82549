"""Giving every tool call exactly one result, whatever the model wrote and whoever has died."""

import asyncio
import time
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from agents.catalog import OutcomeUnknown, Tool, ToolError
from agents.llm.providers.history import arguments_of
from agents.models.message import SCRIPT
from agents.proposals.calls import CorrectedCall
from agents.runtime import visits
from agents.runtime.approvals import keeping_approval, settle
from agents.runtime.gate import Verdict
from agents.runtime.provenance import note_provenance
from agents.runtime.turn import Turn
from agents.tools.calls import INTERRUPTED, OpenCall, failure, open_calls
from agents.tools.registry import Call, Output
from agents.tools.results import FRAMING, as_output, cut_down, reported
from agents.tools.script_calls import CORRECTED, RUN_SCRIPT
from jobs.outcomes import Wait
from jobs.runs import exposure
from jobs.runs.commit import Changes
from jobs.worker.database import query

SIDE_BY_SIDE = 8


def next_calls(turn: Turn) -> list[OpenCall]:
    """Return the open calls to run next. Neighbours that only read run together, and any other alone."""

    def reads(pending: OpenCall) -> bool:
        tool = turn.toolbox.tools.get(pending.call["tool"])
        saves = arguments_of(pending.call).get("save_as")  # a file that the next call may read
        return tool is not None and tool.effect == "read" and not saves

    calls = open_calls(turn.history.messages)
    return list(takewhile(reads, calls[:SIDE_BY_SIDE])) or calls[:1]


async def answer_at_once(turn: Turn, verdicts: list[Verdict]) -> bool:
    """Make a lone, instant read ahead of its commit, which saves a round trip. Return whether it was made.

    Nobody sees the result unless the next commit finds that the call was still allowed: see `Outdated`.
    """
    verdict, began = verdicts[0], time.monotonic()
    is_plain = len(verdicts) == 1 and verdict.stage == "new" and verdict.decision == "run"
    if not (is_plain and (tool := verdict.tool) and tool.at_once) or turn.replay:
        return False
    try:
        output = await tool.at_once(verdict.call, **verdict.arguments)
    except Exception:  # the usual way meets it again, and reports it
        return False
    if not isinstance(output, Output) or tool.exposes or len(output.text) > verdict.call.room + FRAMING:
        return False
    turn.store.go_ahead(verdict.pending.call_event(tool.effect), turn.history.position)
    verdict.stage = "started"
    _keep_result(turn, verdict, output, True, time.monotonic() - began)
    return True


async def run(turn: Turn, verdicts: list[Verdict]) -> None:
    """Add their results to the step, in the order of the calls."""
    if len(verdicts) == 1:
        _keep_result(turn, verdicts[0], *await _outcome(turn, verdicts[0]))
        return
    tasks = [asyncio.create_task(_outcome(turn, verdict)) for verdict in verdicts]
    try:
        for verdict, task in zip(verdicts, tasks, strict=True):
            if not task.done():
                await turn.store.flush()  # no result waits in memory for a slower one
            _keep_result(turn, verdict, *await task)
    finally:
        if unfinished := [task for task in tasks if task.cancel() or task.cancelled() or task.exception()]:
            await asyncio.gather(*unfinished, return_exceptions=True)


async def _outcome(turn: Turn, verdict: Verdict) -> tuple[Output, bool, float]:
    call, began = verdict.call, time.monotonic()
    try:
        output, ok = await keeping_approval(verdict, _result(turn, verdict)), True
    except ToolError as error:
        output, ok = failure(error), False
    if len(output.text) > call.room + FRAMING:
        await call.attempt.write(_mark_files, call)
        output = await asyncio.to_thread(cut_down, output, call.conversation.files, call.room + FRAMING)
    return output, ok, time.monotonic() - began


async def _result(turn: Turn, verdict: Verdict) -> Output:
    attempt, pending, tool = verdict.call.attempt, verdict.pending, verdict.tool
    if tool is None:
        if verdict.stage in ("started", "proposed"):  # the refusal alone would say that nothing has happened
            raise await attempt.write(pending.outcome_so_far, verdict.call.conversation)
        assert verdict.refusal
        raise verdict.refusal
    with reported(tool, attempt.run):
        settled = None if verdict.decision == "run" else await attempt.write(settle, verdict, tool)
        if isinstance(settled, datetime):
            raise Wait(settled)
        verdict.stage = "started"
        if turn.replay and not settled:
            settled = turn.replay.answer(verdict.call, tool, pending.call, turn.history.own)
        elif turn.replay and verdict.decision == "record":
            settled = turn.replay.answer_change(verdict.call, pending.call, turn.history.own) or settled
        toon = turn.setup.toon and pending.reply.role != SCRIPT
        output = settled or as_output(await invoke(tool, verdict.call, verdict.arguments), toon)
    if verdict.decision == "count":
        return replace(output, text=output.text + await query(visits.remark_on, verdict.visits))
    return output


def _keep_result(turn: Turn, verdict: Verdict, output: Output, ok: bool, seconds: float) -> None:
    step, pending, provenance = turn.store.step, verdict.pending, verdict.call.provenance
    if verdict.stage == "new":
        known = turn.toolbox.known.get(pending.call["tool"])
        step.changes.events.append(pending.call_event(known.effect if known else None, refused=True))
    result = pending.result(output, ok)
    step.mark = step.mark or provenance.mark  # a refusal may quote what a pin found
    if tool := verdict.tool:
        note_provenance(turn, verdict.call, tool, pending, result)
        is_of_files = tool.files and not provenance.is_trusted_upload
        step.mark = step.mark or (verdict.call.files_mark if is_of_files else None)
        step.from_files += [result] if is_of_files else []
    event = pending.result_event(result, seconds)
    if isinstance(pending, CorrectedCall):
        result.text += f"\n[The person corrected this call. Its arguments were: {pending.call['arguments']}]"
        result.answers = (result.answers or {}) | {CORRECTED: True}
    # A script's calls have each counted their own time.
    step.add(turn.history.append(result), event, 0 if pending.call["tool"] == RUN_SCRIPT else seconds)


def _mark_files(call: Call) -> None:
    mark = call.provenance.mark or exposure.mark_of(call.conversation.pk)
    exposure.expose(mark, call.conversation.workspace)


async def invoke(tool: Tool, call: Call, arguments: dict[str, Any]) -> object:
    try:
        async with asyncio.timeout(tool.timeout) as limit:
            answer = tool.at_once and await tool.at_once(call, **arguments)
            return answer or await tool.function(call, **arguments)
    except TimeoutError:
        if not limit.expired():  # the tool's own
            raise
        # While the database is away, a write of the tool's is still to land.
        if tool.repeatable and tool.effect != "read" and call.attempt.is_writing:
            await call.attempt.commit(Changes())  # which waits for it
            return await invoke(tool, call, arguments)
        late = f"{tool.name} did not finish in {tool.timeout:g} s."
        error = ToolError(late) if tool.effect == "read" else OutcomeUnknown(f"{late} {INTERRUPTED}")
        error.facts = {**error.facts, "timed_out": True}
        raise error from None
    finally:
        if tool.exposes:  # last, so that the tool can name the source better
            call.expose(f"the tool {tool.name}")
