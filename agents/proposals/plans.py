"""The order in which approved proposals are carried out, and what a failure does to the later ones.

An action starts out waiting, and `advance` wakes it when its turn has come. It asks again as it is about to
act, so an early wake does no harm. All of this happens under the guard.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.catalog import changed_by, service_reference
from agents.models import Assignment, Question
from agents.models.question import PROPOSAL_LIFE
from agents.proposals.actions import IN_LINE, LOOK_AGAIN, may_have_acted
from agents.tools.titles import shown
from jobs.models import Event, Run
from jobs.outcomes import HELD
from jobs.runs import lifecycle

RECEIVER = "nightcrew.follow_action"
WAITER = "await_proposals"  # the job that waits for some proposals to end
UNANSWERED = "Waiting for your answer to an earlier proposal, which changes the same thing"
BEHIND_OUTAGE = "Waiting for an earlier action, whose service is down"
IDENTIFIER = re.compile(r"(?:^|_)(?:id|number)$|[a-z]Id$")


@dataclass(frozen=True)
class Change:
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, proposal: Question) -> "Change":
        return cls(proposal.tool, proposal.final_arguments)

    @cached_property
    def service(self) -> str:
        """A service's name, or an MCP server's with a slash. Nightcrew's and plugins' tools share ""."""
        found = service_reference(self.tool)
        return "".join(self.tool.partition("/")[:2]) if "/" in self.tool else found.service if found else ""

    @cached_property
    def thing(self) -> list[str]:
        return changed_by(self.tool, self.arguments)

    def overlaps(self, other: "Change") -> bool:
        """Whether they may change the same thing. If their tools do not say, that is judged by their ids."""
        if self.service != other.service or not overlap(self.thing, other.thing):
            return False
        if min(len(self.thing), len(other.thing)) > bool(self.service):
            return True
        shared = self.arguments.keys() & other.arguments.keys()
        is_equal = {name: str(self.arguments[name]) == str(other.arguments[name]) for name in shared}
        if ids := [is_equal[name] for name in shared if IDENTIFIER.search(name)]:
            return any(ids)
        return bool(self.service) or self.tool == other.tool or any(is_equal.values())


def overlap(one: list[str], other: list[str]) -> bool:
    return all(mine == theirs for mine, theirs in zip(one, other, strict=False))


@dataclass(frozen=True)
class Delay:
    reason: str
    until: datetime


def pending(guard: UUID) -> list[Question]:
    """Return the proposals that are open or being carried out, in the order proposed."""
    acting = Run.objects.live().filter(guard=guard, kind="action")
    # A failure whose receiver has yet to hold the later ones still stands in their way.
    owing = Run.objects.unsettled().filter(settle_at__isnull=False, owed__icontains=RECEIVER)
    own = Question.objects.filter(guard=guard)
    unanswered = own.filter(changed_at__gt=timezone.now(), answered_at=None, expires_at__gt=timezone.now())
    approved = own.filter(Q(action__in=acting) | Q(action__in=owing))
    postponed = Event.objects.filter(run=OuterRef("action"), type="tool_postponed")
    found = [
        *unanswered.defer("text", "preview", "pin"),
        *approved.defer("text", "preview", "pin")
        .select_related("action")
        .annotate(is_down=Exists(postponed)),
    ]
    return sorted(found, key=lambda each: (each.created_at, each.pk))


def _delays(proposals: list[Question]) -> Iterator[tuple[Run, Delay | None]]:
    """Yield each action, with why it may not go yet.

    Actions go one at a time. But what waits for a person holds up only changes to the same thing,
    and what waits for a service only that service.
    """
    stalled: list[tuple[Change, Delay]] = []
    down: set[str] = set()
    soon, is_busy = timezone.now() + LOOK_AGAIN, False
    for proposal in proposals:
        change, action = Change.of(proposal), proposal.action
        if action is None:
            stalled.append((change, Delay(UNANSWERED, proposal.expires_at)))
        elif action.behind:  # 0.2 queued it in a lane, which decides
            continue
        elif delay := next((delay for each, delay in stalled if each.overlaps(change)), None):
            stalled.append((change, delay))
            yield action, delay
        elif change.service in down:
            yield action, Delay(BEHIND_OUTAGE, soon)
        elif vars(proposal)["is_down"]:
            down.add(change.service)
            yield action, None
        else:
            yield action, Delay(IN_LINE, soon) if is_busy else None
            is_busy = True


def delay_of(action: Run) -> Delay | None:
    return next((delay for each, delay in _delays(pending(action.guard)) if each == action), None)


def advance(guard: UUID, ended: Run | None = None) -> None:
    """Wake the actions whose turn has come, and the runs that wait for proposals which have all ended."""
    proposals = [each for each in pending(guard) if not (ended and each.action == ended)]
    for action, delay in _delays(proposals):
        is_in_line = action.status == Run.Status.WAITING and action.wakeable and not action.stalls
        if action.status == Run.Status.RUNNING or (is_in_line and not delay):  # a running one may be parking
            lifecycle.wake(action)
        elif is_in_line and delay and _is_outdated(action, delay):
            action.update(wake_at=delay.until, **{} if action.restored_at else {"activity": delay.reason})
    left = {str(each.pk) for each in proposals}
    for waiter in Run.objects.live().filter(guard=guard, kind=WAITER):
        awaited = left.intersection(waiter.input["proposals"])
        expiries = [each.expires_at for each in proposals if str(each.pk) in awaited and not each.action]
        if not awaited or (expiries and waiter.wake_at and min(expiries) < waiter.wake_at):
            lifecycle.wake(waiter)


def _is_outdated(action: Run, delay: Delay) -> bool:
    return action.activity != delay.reason or (delay.reason == UNANSWERED and action.wake_at != delay.until)


def hold_after(failed: Question) -> list[Question]:
    """Hold the later proposals that may depend on a failed one. Return those that lose their approval."""
    change, runs, reopened = Change.of(failed), runs_of(failed), []
    note = f"It was held back, because an earlier proposal failed: {shown(failed).title}"
    for later in pending(failed.run.guard):
        other, action = Change.of(later), later.action
        is_related = other.service == change.service and (runs & runs_of(later) or other.overlaps(change))
        if later.created_at <= failed.created_at or not is_related or (action and may_have_acted(action)):
            continue
        columns: dict[str, Any] = {"note": note, "is_held": True}
        if action:
            expiry = timezone.now() + PROPOSAL_LIFE
            columns |= {"action": None, "approved": None, "answered_at": None, "answered_by": ""}
            columns |= {"answer": "", "expires_at": expiry, "changed_at": expiry}
            reopened.append((later.pk, action))
        Question.objects.filter(pk=later.pk).update(**columns)
    for _, action in reopened:
        Assignment.objects.filter(run=action).delete()  # a customer hears of it once it has an outcome
        lifecycle.stop(action, {"code": HELD, "message": note})
    return list(Question.objects.filter(pk__in=[pk for pk, _ in reopened]).order_by("created_at"))


def runs_of(proposal: Question) -> set[str]:
    return {str(proposal.run_id), *proposal.repeated_by}
