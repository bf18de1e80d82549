"""An agent that awaits its proposals goes on, in a new run, once they have all ended.

Its run ends as usual, and starts a run that only waits. That belongs to no task, so it blocks no tick.
It stores the steer and starts the continuation in one write, and a run can have only one steer.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.dispatch import receiver
from django.utils import timezone

from agents.catalog import TOOLS, Tool, ToolError
from agents.conversations.stops import turns_of
from agents.models import Assignment, Conversation, Message, Question
from agents.models.message import FROM_THE_SYSTEM
from agents.proposals import news, plans
from agents.proposals.actions import LOOK_AGAIN
from agents.proposals.plans import WAITER
from agents.tools.grants import line_of
from agents.tools.registry import Call, tool
from jobs.models import Event, Run
from jobs.models.run import StartedBy
from jobs.outcomes import Failed, Wait
from jobs.registry import job
from jobs.runs import exposure, lifecycle, tree
from jobs.runs.lineage import new_run, run_of
from jobs.schemas import Schema
from jobs.signals import concerning, run_finished
from jobs.starting import start_or_skip
from jobs.worker.attempt import Attempt

MAX_ROUNDS = 5
RESULTS_LENGTH = 24_000  # shared among a round's results
WHILE_BUSY = timedelta(seconds=10)
CARRY_ON = "Your proposals have all ended. Carry on with the work, and repeat nothing that is done."


@tool(
    effect="local",
    impersonal=True,
    repeatable=True,
    listed=False,
    exposes=False,
    activity="Awaiting proposals",
)
def await_proposals(call: Call) -> str:
    """Be woken later with the outcomes of this run's proposals. Only if you need them to do more work."""
    run = call.attempt.run
    if run.dry_run:
        return "This is a dry run, so you will not be woken. Finish, and say what you would do next."
    if sum(each.started_by == StartedBy.STEER and not each.attended for each in line_of(run)) >= MAX_ROUNDS:
        raise ToolError(
            f"This work has gone on {MAX_ROUNDS} times, which is the most. Say what is left to do."
        )
    return (
        "If anything is proposed, you will be woken with the outcomes. Now reply, with what you will do then."
    )


def tools_for(run: Run, others: Iterable[Tool]) -> list[Tool]:
    """An unattended run can await its proposals, if its other tools can lead to any."""
    may_propose = any(
        not each.is_harmless or each.lasting or each.mutates_if or each.name == "delegate" for each in others
    )
    return [TOOLS["await_proposals"]] if may_propose and not run.attended else []


def _awaits(run: Run) -> bool:
    has_finished = run.kind == "agent" and run.status == Run.Status.SUCCEEDED and not run.dry_run
    return has_finished and {"tool": "await_proposals", "ok": True} in (run.result or {}).get(
        "tool_calls", []
    )


@receiver(run_finished, dispatch_uid="nightcrew.await_proposals")
@concerning(_awaits)
def start_waiting(run: Run, **_: Any) -> None:
    """Its proposals include its delegates', and the waiting ones of earlier runs that it has repeated."""
    runs = tree.tree_of(Run.objects.filter(pk__in=turns_of(run)))
    calls = Event.objects.filter(run__in=runs, type="tool_call", data__has_key="proposal")
    if ids := sorted({data["proposal"] for data in calls.values_list("data", flat=True)}):
        fields: dict[str, Any] = {
            "principal_id": run.principal_id,
            "guard": run.guard,
            "title": "Waiting for its proposals",
        }
        lifecycle.enqueue(new_run(WAITER, {"proposals": ids}, cause=run, **fields))


class AwaitInput(Schema):
    proposals: list[UUID]


class Continued(Schema):
    run: UUID


@job(
    WAITER,
    resumable=True,
    exposes=False,
    internal=True,
    not_by_hand="It starts only when an agent calls await_proposals.",
)
async def wait_for_proposals(attempt: Attempt, input: AwaitInput) -> Continued:
    found = await attempt.write(_go_on, attempt.run, input.proposals)
    if isinstance(found, Wait):
        raise found
    return Continued(run=found)


def _go_on(waiter: Run, ids: list[UUID]) -> UUID | Wait:
    """Return the continuation's id, or else the wait for the next look."""
    if done := waiter.events.filter(type="continued").first():
        return UUID(done.data["run"])
    if stop := Run.objects.values_list("stop", flat=True).get(pk=waiter.pk):
        raise Failed(stop["code"], stop["message"])
    if left := [each for each in plans.pending(waiter.guard) if each.pk in ids]:
        until = min(
            (each.expires_at for each in left if not each.action), default=timezone.now() + LOOK_AGAIN
        )
        return Wait(until, "Waiting for its proposals to be answered and carried out")
    before = Assignment.objects.filter(run=waiter.cause_id).first()
    if not (before and (conversation := before.speaks_in)):
        raise Failed("gone", "The conversation that it was to continue has been deleted.")
    earlier = before.run
    if any(not turn.lane or turn.lane != conversation.lane for turn in conversation.live_turns()):
        return Wait(timezone.now() + WHILE_BUSY, "Waiting for a turn in its conversation to end")
    again = _continue(earlier)
    waiter.record("continued", run=str(again.pk))
    if not again.ended:
        Assignment.objects.create(run=again, speaks_in=conversation, steers=before.steers, goal=before.goal)
        _steer(conversation, again, waiter, ids)
    return again.pk


def _continue(earlier: Run) -> Run:
    """Its cause is the earlier run, whose budgets and grant counts it shares. That has met `expect`."""
    input = {name: value for name, value in earlier.input.items() if name not in ("expect", "script")}
    fields: dict[str, Any] = {
        "started_by": StartedBy.STEER,
        "cause": earlier,
        "input": input,
        **earlier.labels,
    }
    if not (task := earlier.task):
        place: dict[str, Any] = {"guard": earlier.guard, "charged_to_id": earlier.charged_to_id}
        return lifecycle.enqueue(new_run("agent", principal_id=earlier.principal_id, **place, **fields))
    if (task.kind, run_of(task).principal_id) != (earlier.kind, earlier.principal_id):
        raise Failed("changed", f"The task {task} has come to run another job, or as another user.")
    admitted = {"admitted": True, "precheck_digest": task.precheck_digest}
    return start_or_skip(
        task, thread=earlier.thread, task_revision=earlier.task_revision, **admitted, **fields
    )


def _steer(conversation: Conversation, again: Run, waiter: Run, ids: list[UUID]) -> None:
    proposals = list(Question.objects.filter(pk__in=ids).select_related("action").order_by("created_at"))
    account = news.account_of(proposals, RESULTS_LENGTH // max(len(proposals), 2), with_results=True)
    text = "\n".join([f"{FROM_THE_SYSTEM} {CARRY_ON} {news.HEEDING}", *account.lines])
    conversation.receive(
        Message(role=Message.Role.STEER, text=text, run=again, source_run=waiter, private=account.is_private)
    )
    assert again.cause
    mark = exposure.mark_of_runs([again.cause], conversation.pk) or account.mark
    exposure.expose(mark, conversation.pk)
    exposure.expose(mark, again.pk, in_input=exposure.has_exposed_input(again.cause))
