"""Calls that may not simply run. Each is granted, asked about, proposed or recorded in one write."""

import re
from collections.abc import Awaitable
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from agents.catalog import MCP_PREFIX, NoEffect, Tool, ToolError, TryLater
from agents.conversations import questions
from agents.llm.providers.history import arguments_of
from agents.models import Question
from agents.proposals.calls import correction_in, digest_of, preview_of
from agents.runtime import visits
from agents.runtime.gate import Verdict
from agents.runtime.give_up import BOOKKEEPING
from agents.tools import grants
from agents.tools.asides import with_aside
from agents.tools.calls import AFTER_PROPOSING, NOT_DONE, PROPOSED, OpenCall
from agents.tools.mcp import tools_of_server
from agents.tools.registry import Output, Preview
from agents.tools.results import quoted
from agents.tools.services import ServiceTool
from agents.tools.titles import shown, titled
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.outcomes import Wait
from jobs.runs import exposure
from jobs.runs.timeouts import time_after_outage
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import masked
from jobs.worker.database import query

PATIENCE_IN_A_CHAT = timedelta(minutes=5)  # a person is waiting, and the model can then tell them
WHY_LENGTH, TOLD_LENGTH = 2000, 600
CHANGED = "It was not run: what it would do has changed since it was approved."
WHY_INVENTED = (
    "The agent has read text that a stranger could have written, and now wants to open an address that it "
    "wrote itself. Whatever is in the address goes to that server."
)
WHY_MANY = (
    "The agent holds private text, has read text that a stranger could have written, and wants to follow "
    "more than {most} links on {site}. Its choice of links could spell that text out. It need not ask about "
    "a site that is in its hosts."
)
TOO_MANY = (
    "It was not done. This run holds private text and has read text from outside, so it may follow only "
    "{most} links or buttons on {site}, and those are used up."
)
AFTER_TOO_MANY = (
    "Carry on with what you have, or with other sites. Say in your reply what you could not open, and that "
    "adding {site} to the agent's hosts would lift the limit."
)
RECORDED = "This is a dry run, so the call was recorded and not done."


def settle(verdict: Verdict, tool: Tool) -> Output | datetime | None:
    """Within a write: return None if the call may now run, the time until which it waits, or its result."""
    call, run = verdict.call, verdict.call.attempt.run
    is_granted = verdict.grants is not None and grants.take(run, verdict.grants)
    if verdict.decision == "record":
        return _record(verdict, tool, is_granted)
    if is_granted:
        run.add_event(verdict.pending.call_event(tool.effect, granted=True))
    elif verdict.decision == "count" and visits.take(verdict.visits):
        run.add_event(verdict.pending.call_event(tool.effect))
    elif verdict.decision == "count" and (run.subject or not run.attended):
        raise ToolError(_about_visits(TOO_MANY, verdict), aside=_about_visits(AFTER_TOO_MANY, verdict))
    elif verdict.decision == "propose":
        return _propose(verdict, tool)
    elif until := _await_approval(verdict, tool):
        return until
    if tool.files == "write":
        exposure.expose(call.mark, call.conversation.workspace)
    run.show_activity(verdict.activity)
    return None


def _about_visits(words: str, verdict: Verdict) -> str:
    return words.format(most=visits.MOST, site=" or ".join(sorted({site for _, site in verdict.visits})))


def _call_event(verdict: Verdict, tool: Tool, preview: Preview, **flags: bool) -> NewEvent:
    """It has the call's title, for receipts."""
    title = titled(preview, tool.references[0], arguments_of(verdict.pending.call)).title
    return verdict.pending.call_event(tool.effect, title=masked(title), **flags)


def _reason_for(pending: OpenCall) -> str:
    """A reply with a numbered line for each call gives each its own. Other text is said of them all."""
    text, calls = pending.reply.text.strip(), pending.reply.calls
    deeds = [each for each in calls if each["tool"] not in BOOKKEEPING or each == pending.call]
    lines = re.findall(r"^ *([0-9]{1,3})[.)] +(.+)", text, re.M)
    for counted in calls, deeds:
        if len(counted) == 1 or not text:
            return text
        if [int(number) for number, _ in lines] == list(range(1, len(counted) + 1)):
            return str(lines[counted.index(pending.call)][1])
    return f"(Of {len(deeds)} calls together, so perhaps not of this one.) {text}"


def _details(verdict: Verdict, tool: Tool, preview: Preview) -> dict[str, Any]:
    why = Preview("", head_and_tail(_reason_for(verdict.pending), WHY_LENGTH)).visible().body
    return {
        "why": why,
        "digest": digest_of(tool, verdict.call, verdict.pending, preview.text),
        "tool": tool.references[0],
        "effect": tool.effect,
        "arguments": arguments_of(verdict.pending.call),
        "preview": preview.as_json(),
        "pin": asdict(verdict.call.pin) if tool.pin else None,
    }


def _propose(verdict: Verdict, tool: Tool) -> Output:
    call, pending, aside, more = verdict.call, verdict.pending, AFTER_PROPOSING, ""
    if verdict.stage == "new":
        preview = preview_of(tool, call, pending, verdict.arguments)
        event, details = _call_event(verdict, tool, preview, proposed=True), _details(verdict, tool, preview)
        proposal = questions.propose(call, event=event, text=preview.text, **details)
        more = "".join(f"\n{line}" for line in _as_proposed(tool, proposal, is_exposed=bool(call.mark)))
        # An equal proposal of an exposed run may stand for this call, and its note may quote a stranger.
        if proposal.note and not proposal.is_held and (call.mark or not proposal.exposed):
            aside, more = f"{aside} Say too why you propose it again:", f" {proposal.note}{more}"
    return with_aside(PROPOSED, aside, {NOT_DONE: "proposed"}, then=more)


def _as_proposed(tool: Tool, proposal: Question, is_exposed: bool) -> list[str]:
    """What a pin found, which the model cannot tell from its own arguments. It may quote a service."""
    is_trusted = isinstance(tool, ServiceTool) and tool.service.trusted
    if not (tool.pin and (is_exposed or is_trusted)):
        return []
    preview = shown(proposal)
    lines = [preview.title, *(f"Warning: {head_and_tail(each, TOLD_LENGTH)}" for each in preview.warnings)]
    if preview.kind == "diff" and (files := re.findall(r'^diff --git .* "?b/(.*?)"?$', preview.body, re.M)):
        lines.append(f"Files ({len(files)}): {head_and_tail(', '.join(files), TOLD_LENGTH)}")
    return lines if is_trusted else [quoted("\n".join(lines))]


def _record(verdict: Verdict, tool: Tool, is_granted: bool) -> Output:
    if verdict.stage == "new":
        # It fails where the call would.
        preview = preview_of(tool, verdict.call, verdict.pending, verdict.arguments)
        is_granted |= tool.lasting and tool.in_wildcard and not verdict.call.mark
        event = _call_event(verdict, tool, preview, recorded=True, granted=is_granted)
        verdict.call.attempt.run.add_event(event)
    return with_aside(RECORDED, "Carry on as if it had succeeded.", {NOT_DONE: "recorded"})


def _await_approval(verdict: Verdict, tool: Tool) -> datetime | None:
    """Return the time until which the call waits, or None once it is approved, or raise."""
    call, pending, run = verdict.call, verdict.pending, verdict.call.attempt.run
    warned = preview = preview_of(tool, call, pending, verdict.arguments)
    if tool.is_harmless:
        why = _about_visits(WHY_MANY, verdict) if verdict.visits else WHY_INVENTED
        warned = replace(preview, warnings=[why, *preview.warnings])
    if verdict.stage == "new":
        run.add_event(_call_event(verdict, tool, preview, held=True))
    asked = questions.ask(call, warned.text, Question.Kind.APPROVAL, **_details(verdict, tool, warned))
    if asked.approved:
        if asked.correction != correction_in(pending):
            return timezone.now()  # it has been corrected since it was judged, and must be judged again
        if preview.text != (asked.text.partition("\n\n")[2] if tool.is_harmless else asked.text):
            raise ToolError(CHANGED, aside="Call it again to ask again.")
        record_approval(run, pending, asked)
        return None
    if asked.answered_at:
        said = f" They said: {asked.answer}" if asked.answer else ""
        raise ToolError(f"{asked.answered_by} did not approve it, so it was not run.{said}")
    if asked.expires_at <= timezone.now():
        raise ToolError("Nobody approved it in 24 hours, so it was not run.")
    run.show_activity(f"Waiting for approval of {tool.name}")
    return asked.expires_at


def record_approval(run: Run, pending: OpenCall, question: Question) -> None:
    correction = {} if question.correction is None else {"correction": masked(question.correction)}
    run.record("tool_approved", key=pending.key, by=question.answered_by, **correction)


async def keeping_approval(verdict: Verdict, result: Awaitable[Output]) -> Output:
    """Return a call's result. If it is approved and its service is down, wait a little and make it again."""
    try:
        return await result
    except ToolError as error:
        is_unlisted = verdict.stage == "held" and verdict.pending.call["tool"].startswith(MCP_PREFIX)
        if not (is_unlisted or (verdict.decision == "ask" and isinstance(error, TryLater))):
            raise
        call, run = verdict.call, verdict.call.attempt.run
        approved = run.questions.filter(key=call.key, kind=Question.Kind.APPROVAL, approved=True)
        if not ((approval := await query(approved.first)) and approval.answered_at):
            raise
        trouble = await _outage_of(run, approval) if is_unlisted else error
        if not isinstance(trouble, TryLater):
            raise
        until = time_after_outage(approval.answered_at, trouble.retry_after)
        if until > approval.answered_at + PATIENCE_IN_A_CHAT:
            raise
        raise await call.attempt.write(postpone, run, call.key, trouble, until) from None


async def _outage_of(run: Run, approval: Question) -> NoEffect | None:
    """A turn has none of an MCP server's tools while that is down."""
    try:
        await tools_of_server(run.principal, approval.tool.partition("/")[0])
    except NoEffect as trouble:
        return trouble
    return None


def postpone(run: Run, key: str, trouble: TryLater, until: datetime) -> Wait:
    """Within a write: record that an approved call took no effect, and return the wait for its next try."""
    run.record("tool_postponed", key=key, reason=trouble.reason, until=until.isoformat())
    return Wait(until, f"Waiting to try again. {trouble.reason}", wakeable=False)
