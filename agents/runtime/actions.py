"""The `action` job, which carries out one approved proposal: exactly that call, and to effect only once."""

import json
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from pydantic import Field

from agents.catalog import MCP_PREFIX, TOOLS, NoEffect, OutcomeUnknown, Tool, ToolError, TryLater
from agents.models import Question
from agents.models.agent import DEFAULT
from agents.models.message import ASIDE
from agents.proposals import calls, plans
from agents.proposals.actions import may_have_acted
from agents.runtime import gate
from agents.runtime.approvals import postpone, record_approval
from agents.runtime.tool_calls import invoke
from agents.tools.asides import for_people
from agents.tools.calls import ERROR, OpenCall, failure
from agents.tools.mcp import tools_of_server
from agents.tools.registry import Call, Output, Pin, Provenance
from agents.tools.results import RESULT_LENGTH, as_output, reported
from agents.tools.rights import Rights
from agents.tools.services import tools_of_services
from agents.tools.titles import shown
from agents.tools.toolbox import Toolbox
from jobs.models import Memo, Run
from jobs.models.event import NewEvent
from jobs.outcomes import Failed, Wait
from jobs.registry import job
from jobs.runs import exposure
from jobs.runs.timeouts import time_after_outage
from jobs.schemas import Schema
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import masked
from jobs.text.storable import storable
from jobs.worker import memos
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

PATIENCE = timedelta(days=3)  # from the approval, for a service that is down
OUTCOME = "outcome"  # the key of a memo

Outcome = dict[str, str]  # `text`, and the `code` of a failure or else an empty one


class ActionInput(Schema):
    proposal: UUID
    tool: str
    corrected_to: dict[str, Any] | None = None
    # As in the run that proposed it.
    agent: str = DEFAULT
    within: list[str] = Field(default_factory=list)
    model: str | None = None
    instructions: str | None = None


class ActionResult(Schema):
    text: str


def _is_in_doubt(run: Run) -> bool:
    return may_have_acted(run) and not memos.find(run, Memo.Type.STEP, OUTCOME)


@job(
    "action",
    has_begun=_is_in_doubt,
    exposes=False,
    internal=True,
    holds_retries=True,
    not_by_hand="An action starts only when a person approves a proposal, and only once.",
)
async def run_action(attempt: Attempt, input: ActionInput) -> ActionResult:
    if stored := await query(memos.find, attempt.run, Memo.Type.STEP, OUTCOME):
        outcome = json.loads(stored.value)
    else:
        await _await_turn(attempt)
        outcome = await Action(attempt, input, *await query(_look_up, attempt.run)).carry_out()
    if outcome["code"]:
        raise Failed(outcome["code"], outcome["text"])
    return ActionResult(text=outcome["text"])


async def _await_turn(attempt: Attempt) -> None:
    def look() -> plans.Delay | None:
        delay = plans.delay_of(attempt.run)
        attempt.run.show_activity(delay.reason if delay else "")
        return delay

    if delay := await attempt.write(look):
        raise Wait(delay.until)


class Action:
    """One try at an approved call."""

    def __init__(self, attempt: Attempt, input: ActionInput, proposal: Question, pending: OpenCall) -> None:
        self.attempt, self.input, self.proposal, self.pending = attempt, input, proposal, pending
        self.run, self.provenance = attempt.run, Provenance()
        self.has_started = False  # the tool is free to act

    async def carry_out(self) -> Outcome:
        try:
            output = await self._make_call()
        except TryLater as trouble:
            return await self._wait_out(trouble)
        except ToolError as error:
            code = "lost" if isinstance(error, OutcomeUnknown) else "tool"
            return await self.attempt.write(self._end, failure(error), code)
        except (Failed, PermissionDenied) as refusal:
            code = refusal.error["code"] if isinstance(refusal, Failed) else "forbidden"
            return await self.attempt.write(self._end, failure(NoEffect(refusal)), code, is_refused=True)
        return await self.attempt.write(self._end, output)

    async def _make_call(self) -> Output:
        self.attempt.resumable = True  # until the call starts, so that a worker that stops hands it over
        call = await self._prepare()
        await self.attempt.proceed()
        tool, arguments = await self.attempt.write(self._check, call)
        if not tool.connects:
            await self._go_ahead()
        try:
            with reported(tool, self.run):
                return as_output(await invoke(tool, call, arguments), toon=False)
        except ToolError as error:
            if self.has_started or isinstance(error, NoEffect):
                raise
            if isinstance(error, OutcomeUnknown):
                raise TryLater(f"{self.proposal.tool} could not connect in {tool.timeout:g} s.") from None
            raise NoEffect(error) from None

    async def _prepare(self) -> Call:
        rights, tools = await query(_rights_and_tools, self.run, self.input)
        server = self.proposal.tool.partition("/")[0]
        if self.pending.call["tool"].startswith(MCP_PREFIX) and server in rights.agents[0].servers:
            try:
                tools = [*await tools_of_server(self.run.principal, server)]
            except TryLater:
                raise
            except NoEffect as refusal:
                raise Failed("forbidden", f"It was not run. {refusal}") from None
        return Call(
            self.attempt,
            self.proposal.conversation,
            self.pending.key,
            Toolbox([], rights.agents, tools, ""),
            RESULT_LENGTH,
            self.provenance,
            self.proposal.exposed,
            before_sending=self._before_sending,
            pin=Pin(**self.proposal.pin or {}),
        )

    def _check(self, call: Call) -> tuple[Tool, dict[str, Any]]:
        """Check that the rights and the preview are as they were.

        The start of a tool that `connects` is recorded only once it has, so a crash until then is harmless.
        """
        tool, arguments = _as_approved(call, self.proposal, self.pending)
        self.run.show_activity(f"Carrying out {self.proposal.tool}")
        exposure.expose(call.mark if tool.files == "write" else None, call.conversation.workspace)
        if not tool.connects:
            self._begin()
        return tool, arguments

    async def _before_sending(self) -> None:
        if not self.has_started:
            await self.attempt.write(self._begin)
            await self._go_ahead()

    async def _go_ahead(self) -> None:
        await self.attempt.proceed()
        self.has_started = True

    def _begin(self) -> None:
        if stop := Run.objects.values_list("stop", flat=True).get(pk=self.run.pk):
            raise Failed(stop["code"], stop["message"])
        self.attempt.resumable = False
        self._record_call()
        record_approval(self.run, self.pending, self.proposal)

    def _record_call(self, **flags: bool) -> bool:
        """The audit has one entry for the call, however many tries it takes. Return whether it is new."""
        if is_new := not self.run.events.filter(type="tool_call").exists():
            title = masked(shown(self.proposal).title)
            self.run.add_event(_own(self.pending.call_event(self.proposal.effect, title=title, **flags)))
        return is_new

    async def _wait_out(self, trouble: TryLater) -> Outcome:
        until = time_after_outage(self.run.started_at or self.run.created_at, trouble.retry_after)
        if until < self.run.created_at + PATIENCE:
            raise await self.attempt.write(self._postpone, trouble, until)
        problem = NoEffect(f"It could not be made within {PATIENCE.days} days. {trouble}")
        return await self.attempt.write(self._end, failure(problem), "unavailable")

    def _postpone(self, trouble: TryLater, until: datetime) -> Wait:
        wait = postpone(self.run, self.pending.key, trouble, until)
        plans.advance(self.run.guard)  # actions on other services need not wait
        return wait

    def _end(self, output: Output, code: str = "", is_refused: bool = False) -> Outcome:
        """Store the outcome with the call's result, for a successor to end the run with."""
        exposure.expose(self.provenance.mark, self.run.pk)
        is_new = self._record_call(refused=True) if is_refused else self._record_call()
        if not (is_new and is_refused):
            self.run.add_event(_own(self.pending.result_event(self.pending.result(output, ok=not code))))
        text = for_people(
            output.text.removeprefix(ERROR) if code else output.text, output.facts.get(ASIDE, "")
        )
        outcome = {"code": code, "text": head_and_tail(text, RESULT_LENGTH)}
        memos.keep_step(self.run, OUTCOME, storable(outcome))
        return outcome


def _look_up(run: Run) -> tuple[Question, OpenCall]:
    proposal = Question.objects.select_related("conversation").filter(action=run, approved=True).first()
    if proposal is None:
        raise Failed("gone", "The proposal has been deleted, with its conversation.")
    if may_have_acted(run):
        raise Failed("lost", "The call was interrupted, and is not made twice. Its outcome is unknown.")
    return proposal, calls.corrected(calls.call_of(proposal), proposal.correction)


def _rights_and_tools(run: Run, input: ActionInput) -> tuple[Rights, list[Tool]]:
    try:
        agents = calls.agents_named(run.principal, input.model_dump())
    except PermissionDenied as error:
        raise Failed("forbidden", f"It was not run. {error}") from None
    rights = Rights(run.principal, agents, attended=False)
    return rights, [*TOOLS.values(), *tools_of_services(rights)[1]]


def _as_approved(call: Call, proposal: Question, pending: OpenCall) -> tuple[Tool, dict[str, Any]]:
    """Return the tool and its arguments, or fail if the call is no longer the one that was approved."""
    run = call.attempt.run
    if not (tool := call.toolbox.known.get(pending.call["tool"])):
        raise Failed("forbidden", f"It was not run, because {proposal.tool} is no longer available.")
    if objection := Rights(run.principal, call.toolbox.agents, attended=False).objection_to(tool):
        raise Failed("forbidden", f"It was not run. {objection}")
    tool = gate.current(run, tool)
    try:
        with reported(tool, run):
            tool, arguments = calls.read(tool, call, pending)
            preview = calls.preview_of(tool, call, pending, arguments)
    except ToolError as error:
        raise Failed("changed", f"It was not run, since it no longer can be. {error}") from None
    if calls.digest_of(tool, call, pending, preview.text) != (proposal.corrected_digest or proposal.digest):
        raise Failed(
            "changed", "It was not run: what it would do, or its agent, has changed since it was proposed."
        )
    return tool, arguments


def _own(event: NewEvent) -> NewEvent:
    """Return the event with the action's latest event as its cause, not one of the proposing run's."""
    return NewEvent(event.type, event.data)
